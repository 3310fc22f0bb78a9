// The flags of `fleet` and `weigh`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "guard/explain/weight.h"

namespace guard::fleet {

struct Options {
  std::string context;
  std::uint32_t kubelets_asked = 50;
  // For `weigh`.
  std::vector<std::string> files;
  std::uint64_t max_pod_bytes = 0;             // Zero for none.
  std::vector<std::string> unweighed_allowed;  // Kinds.
  RuntimeKind runtime = RuntimeKind::kContainerd;
  bool client_side_apply = true;
};

}  // namespace guard::fleet
