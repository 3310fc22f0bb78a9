// --restart-kubelet: making room where the pods that fill a list ended while the kubelet was blind.
// docs/safety.md has the procedure, and why it is safe.
#pragma once

#include <vector>

#include "guard/rules/pod_result.h"
#include "guard/rules/verdict.h"

namespace guard {

struct Recovery {
  enum class Action : std::uint8_t {
    kNothing,
    kRestart,
    kStopSidecars,
    kWriteStatuses,
    kStopUnstarted
  };

  Action next = Action::kNothing;
  // These are what is left to do. The numbers are pods'.
  std::vector<Index> ended;  // The API has ended them, but the kubelet may not know.
  std::vector<std::pair<Index, PodResult>> settled;
  std::vector<Index> sidecars;  // Containers that still run in those.
  std::vector<Index> unstarted;
  bool awaits_fresh_list = false;

  [[nodiscard]] bool empty() const { return ended.empty() && settled.empty() && unstarted.empty(); }
};

Recovery PlanRecovery(const Observation& observation, const PodIndex& index,
                      const Verdicts& verdicts, const Policy& policy, const Carryover& carryover);

// The node as the rest of the recovery would leave it, before anything is removed.
std::pair<Observation, Carryover> AfterRecovery(Observation observation, const PodIndex& index,
                                                const Recovery& recovery, Carryover carryover);

// Changes whenever an item comes or goes.
std::uint64_t Fingerprint(const cri::Snapshot& snapshot);

}  // namespace guard
