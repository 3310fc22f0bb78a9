// The replies of a node full of finished pods, with the labels and annotations that the kubelet
// gives, and distinct ids and names.
#pragma once

#include <cstdint>
#include <string>

#include "guard/node/observation.h"

namespace guard::bench {

enum class Shape : std::uint8_t { kTenAPod, kOnePod, kOneANamespace };

struct SyntheticNode {
  std::string containers;
  std::string sandboxes;
  ApiView api;
};

SyntheticNode MakeNode(int containers, Shape shape);

}  // namespace guard::bench
