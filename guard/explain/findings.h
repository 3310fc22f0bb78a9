// What hurts a node, whatever its lists weigh. A node with a finding is never called fine.
#pragma once

#include <array>

#include "guard/explain/advice.h"

namespace guard {

inline constexpr auto kFindingKinds = std::to_array<std::string_view>(
    {"pleg", "not-ready", "slow-list", "over-budget", "storm", "ready-sandboxes", "never-started",
     "lost-sandbox", "deleted-pods", "old-sandboxes", "kept-items"});

struct Finding {
  std::string_view kind;  // One of kFindingKinds.
  Advice advice;          // The cause, and a next step.
};

// What has just been done for the node. Whatever the kubelet then needs a moment to clear, or to
// report, is no finding.
enum class Relief : std::uint8_t {
  kNothing,
  kTrimmed,  // Some dead items have gone.
  kCleared,  // So many that the kubelet may work again.
};

std::vector<Finding> Diagnose(const Plan& plan, const Policy& policy, const State& state,
                              Relief relief = Relief::kNothing);

}  // namespace guard
