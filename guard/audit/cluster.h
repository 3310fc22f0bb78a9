// What the API shows: the controller managers' pods, and terminated pods by node.
#pragma once

#include "guard/audit/sources.h"
#include "guard/kube/client.h"

namespace guard::audit {

Survey SurveyCluster(kube::Client& client);

struct NodeLoad {
  std::string name;  // Empty for pods that were never bound to a node.
  std::uint64_t terminated = 0;
  std::optional<std::uint64_t> capacity;  // Nothing for a node that no longer exists.

  [[nodiscard]] bool over() const { return capacity && terminated > *capacity; }
};

// Those over their capacity first, then by count.
absl::StatusOr<std::vector<NodeLoad>> LoadByNode(kube::Client& client);

}  // namespace guard::audit
