// What a whole cycle did, and how it left the node.
#pragma once

#include "guard/state/advance.h"

namespace guard {

// The outcomes of all its rounds. In a dry run, those that the plan would have.
struct CycleSummary : Outcome {
  bool dry_run = false;
  bool routine = true;  // As each of its plans was.
  Watermarks marks;
  PerList<Measure> before;
  PerList<Measure> after;  // As last measured; in a dry run, the forecast.
  // That of the last round, without the terminated pods that have been deleted. Nothing if the
  // cycle ended because the runtime could not be read.
  std::optional<Plan> plan;

  [[nodiscard]] Level level() const { return LevelOf(SizesOf(after), marks); }
  [[nodiscard]] Level level_before() const { return LevelOf(SizesOf(before), marks); }
  [[nodiscard]] bool acted() const {
    return !dry_run && (!removed.empty() || kubelet_restarts > 0);
  }

  // For each round: its reading, before the state has advanced, and then its outcome.
  void Saw(const Plan& node, const Retries& retries);
  void Add(Outcome outcome);
  void End(Plan last, const Policy& policy, const State& state);
};

}  // namespace guard
