// One cycle: observe, plan, execute, and measure again.
#pragma once

#include <functional>
#include <vector>

#include "guard/collector.h"
#include "guard/core/backoff.h"
#include "guard/core/outcome.h"
#include "guard/means.h"
#include "guard/observe.h"

namespace guard {

class Cycle {
 public:
  // Shown every plan as it is made. The last one describes the node as the cycle leaves it.
  using Watcher = std::function<void(const Observation&, const Plan&)>;

  // Without means it is a dry run.
  Cycle(Observer& observer, const Means* means, Policy policy)
      : observer_(observer), means_(means), policy_(std::move(policy)) {}

  // An error means that the runtime could not be read, and nothing was removed.
  absl::StatusOr<CycleResult> Run(const Watcher& watcher = [](const auto&, const auto&) {});

  // Deletes the terminated pods of the last plan. It is a step of its own because it is slow, and
  // the runtime must not wait for it.
  void Collect(base::Steady::time_point deadline, CycleResult& result);

 private:
  Plan Decide(Observation& observation, Carryover& carryover);
  bool Act(const Observation& observation, const Plan& plan, base::Duration life,
           Carryover& carryover, CycleResult& result);
  void Absorb(Execution execution, CycleResult& result);

  Observer& observer_;
  const Means* means_;
  Policy policy_;
  Backoff backoff_;
  Collector collector_;
  std::vector<ApiPod> deletions_;
  base::Steady::time_point last_progress_;
};

}  // namespace guard
