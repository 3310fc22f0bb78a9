// The last resort: which live pods to end, when nothing else can make a list fit.
#pragma once

#include "guard/rules/analysis.h"

namespace guard {

// A pod that holds no more of a list than this is never ended. A node's worth of them fits easily.
inline constexpr std::uint64_t kLightPodBytes = std::uint64_t{32} << 10;

struct Evictions {
  std::vector<Index> pods;
  std::size_t over_cap = 0;  // So many more would be needed than one cycle may evict.
  // A watch may have missed that other pods have finished, so only a fresh list can decide.
  bool awaits_list = false;
};

Evictions PlanEvictions(const Analysis& node, const Policy& policy, const State& state);

}  // namespace guard
