// What a `prune` that an operator starts now would work from.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

struct NewPrune {
  Observation seen;
  Policy policy;
  State state;
};

// It has what this process knows of the node, without its limits on recoveries and evictions, and
// it asks for a consistent list.
inline NewPrune ForNewPrune(const Plan& plan, const Policy& policy, const State& state) {
  NewPrune prune{
      plan.seen,
      policy,
      {.cycle = state.cycle,
       .api = {.gone = state.api.gone, .finished_by_kubelet = state.api.finished_by_kubelet},
       .retries = state.retries,
       .recovery = {.ended_for_kubelet = state.recovery.ended_for_kubelet}}};
  prune.seen.api.fresh = prune.seen.api.problem.empty();
  prune.policy.unattended = false;
  return prune;
}

}  // namespace guard
