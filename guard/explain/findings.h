// What hurts a node, whatever its lists weigh. A node with a finding is never called fine.
#pragma once

#include <array>

#include "guard/explain/advice.h"

namespace guard {

inline constexpr auto kFindingKinds = std::to_array<std::string_view>(
    {"pleg", "slow-list", "over-budget", "storm", "ready-sandboxes", "never-started",
     "lost-sandbox", "deleted-pods", "old-sandboxes", "kept-items"});

struct Finding {
  std::string_view kind;  // One of kFindingKinds.
  Advice advice;          // The cause, and a next step.
};

// With `just_relieved`, what the kubelet has had no time to clear or to report is left out.
std::vector<Finding> Diagnose(const Plan& plan, const Policy& policy, const State& state,
                              bool just_relieved);

}  // namespace guard
