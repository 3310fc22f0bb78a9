// What a daemon has measured, as it stands at the end of its Node's CRIPressure message.
#pragma once

#include <optional>
#include <string>

#include "guard/node/lists.h"

namespace guard {

struct Measurement {
  Sizes bytes;  // Of the replies that the kubelet asks for.
  std::uint64_t limit = 0;
  std::uint64_t dead_items = 0;
  std::optional<std::uint64_t> budget;  // Nothing if it is off.
  std::optional<std::uint64_t> terminated_threshold;
};

}  // namespace guard
