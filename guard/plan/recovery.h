// --restart-kubelet: making room where the pods that fill a list ended while the kubelet was blind.
// docs/safety.md has the procedure, and why it is safe.
#pragma once

#include "guard/plan/action.h"
#include "guard/rules/analysis.h"
#include "guard/rules/pod_result.h"

namespace guard {

struct Recovery {
  std::optional<Action> next;
  // The pods that are left to deal with.
  std::vector<Index> ended;  // The API has ended them, but the kubelet may not know.
  std::vector<std::pair<Index, PodResult>> settled;
  std::vector<Index> sidecars;  // Containers that still run in settled pods.
  std::vector<Index> unstarted;
  bool awaits_list = false;  // Each step needs a consistent list.

  [[nodiscard]] bool empty() const { return ended.empty() && settled.empty() && unstarted.empty(); }
};

Recovery PlanRecovery(const Analysis& node, const Policy& policy, const State& state);

// Changes whenever an item comes or goes.
std::uint64_t Fingerprint(const cri::Snapshot& snapshot);

}  // namespace guard
