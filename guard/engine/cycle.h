// One cycle: rounds of observe, plan, execute and advance, until there is nothing left to do.
#pragma once

#include <functional>

#include "guard/engine/executor.h"
#include "guard/engine/observer.h"

namespace guard {

struct Cycle {
  // Shown each plan before it is carried out. The last describes the node as the cycle leaves it.
  using Watcher = std::function<void(const Observation&, const Plan&)>;

  Observer observer;
  Executor executor;
  Policy policy;
  Watcher watcher = [](const Observation&, const Plan&) {};

  // An error means that the runtime could not be read, and nothing was removed.
  absl::StatusOr<CycleSummary> Run(State& state) const;
  // More rounds of the same cycle, added to its result.
  absl::Status Continue(State& state, CycleSummary& result) const;
  // Deletes the terminated pods of the last plan. It is a step of its own because it is slow, and
  // the runtime must not wait for it.
  Outcome DeleteTerminatedPods(State& state, base::Moment deadline) const;
};

}  // namespace guard
