// One cycle: observe, plan, execute, and measure again.
#pragma once

#include <functional>

#include "guard/core/backoff.h"
#include "guard/core/outcome.h"
#include "guard/execute.h"
#include "guard/observe.h"

namespace guard {

class Cycle {
 public:
  // Shown every plan as it is made. The last one describes the node as the cycle leaves it.
  using Watcher = std::function<void(const Observation&, const Plan&)>;

  // Without an executor it is a dry run.
  Cycle(Observer& observer, Executor* executor, Policy policy)
      : observer_(observer), executor_(executor), policy_(std::move(policy)) {}

  // An error means that the runtime could not be read, and nothing was removed.
  absl::StatusOr<CycleResult> Run(const Watcher& watcher = [](const auto&, const auto&) {});

 private:
  Plan Decide(Observation& observation, Carryover& carryover);
  bool Execute(const Observation& observation, const Plan& plan, Carryover& carryover,
               CycleResult& result);

  Observer& observer_;
  Executor* executor_;
  Policy policy_;
  Backoff backoff_;
};

}  // namespace guard
