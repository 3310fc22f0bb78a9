// The one loop, which `prune`, the daemon and the model all run.
#pragma once

#include "guard/engine/executor.h"
#include "guard/engine/observer.h"
#include "guard/engine/summary.h"

namespace guard {

struct Cycle {
  // Shown each plan, and its action before that is carried out. A round that only asks for a
  // consistent list is not shown, since the next one knows better.
  using Watcher = std::function<void(const Plan&, Action)>;

  const Observer& observer;
  Executor executor;
  Policy policy;

  // Rounds, until there is nothing left to do. An error means that the runtime could not be read
  // even once.
  absl::StatusOr<CycleSummary> Run(State& state, const Watcher& watcher) const;
};

}  // namespace guard
