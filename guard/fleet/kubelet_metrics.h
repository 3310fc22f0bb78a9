// What a kubelet's own metrics tell, read through the API server.
#pragma once

#include "guard/kube/client.h"

namespace guard::fleet {

// The counts are of the last list that it could read.
struct KubeletMetrics {
  std::uint64_t running = 0;
  std::uint64_t exited = 0;  // Once none is left, it stays at its last count.
  std::uint64_t ready_sandboxes = 0;
  std::uint64_t list_errors = 0;
  std::optional<base::Time> listed_at;
};

absl::StatusOr<KubeletMetrics> ReadKubeletMetrics(kube::Client& client, const std::string& node);

}  // namespace guard::fleet
