// The last resort: which live pods to end, when nothing else can make a list fit.
#pragma once

#include <vector>

#include "guard/rules/pod_index.h"
#include "guard/rules/verdict.h"

namespace guard {

// A pod that holds no more of a list than this is never ended. A node's worth of them fits easily.
inline constexpr std::uint64_t kLightPodBytes = std::uint64_t{32} << 10;

struct Evictions {
  std::vector<Index> pods;
  // A watch may have missed that other pods have finished, so only a fresh list can decide.
  bool awaits_fresh_list = false;
};

Evictions ChooseEvictions(const Observation& observation, const PodIndex& index,
                          const Verdicts& verdicts, const Policy& policy);

}  // namespace guard
