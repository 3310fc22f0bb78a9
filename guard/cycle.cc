#include "guard/cycle.h"

#include <iterator>

namespace guard {
namespace {

// Each round puts others in the place of those that failed. Against a steady flood of items that
// cannot be removed, a cycle still has to end.
constexpr int kMostRounds = 64;

template <typename T>
void MoveTo(std::vector<T>& all, std::vector<T>& more) {
  std::ranges::move(more, std::back_inserter(all));
}

}  // namespace

// Waits for a fresh API list only when there is nothing to do without it.
Plan Cycle::Decide(Observation& observation, Carryover& carryover) {
  carryover.can_confirm = observer_.CanRefresh();
  Plan plan = MakePlan(observation, policy_, carryover);
  if (!plan.wants_fresh_list || (executor_ != nullptr && !plan.steps.empty())) return plan;
  observer_.Refresh(observation);
  carryover.can_confirm = false;
  return MakePlan(observation, policy_, carryover);
}

// True if another round may get further.
bool Cycle::Execute(const Observation& observation, const Plan& plan, Carryover& carryover,
                    CycleResult& result) {
  Execution execution = executor_->Execute(observation, plan);
  observer_.Forget(execution.removed);
  for (const std::string& id : execution.failed_ids) backoff_.Failed(id, base::Steady::now());
  carryover.resting.insert(execution.failed_ids.begin(), execution.failed_ids.end());
  carryover.resting.insert(execution.skipped_ids.begin(), execution.skipped_ids.end());
  MoveTo(result.removed, execution.removed);
  MoveTo(result.failures, execution.failures);
  const bool fell_short = !execution.failed_ids.empty() || !execution.skipped_ids.empty() ||
                          plan.wants_fresh_list || !observation.complete();
  const bool again = fell_short && !execution.interrupted;
  carryover.pressed = again ? plan.pressed : PerList<bool>{};
  return again;
}

absl::StatusOr<CycleResult> Cycle::Run(const Watcher& watcher) {
  CycleResult result;
  result.dry_run = executor_ == nullptr;
  Carryover carryover;
  for (std::string& id : backoff_.Resting(base::Steady::now())) {
    carryover.resting.insert(std::move(id));
  }
  bool acting = true;
  for (int round = 0;; ++round) {
    absl::StatusOr<Observation> observation = observer_.Observe();
    if (!observation.ok()) {
      if (round == 0) return observation.status();
      result.failures.push_back({"list", base::Message(observation.status())});
      result.after_measured = false;
      return result;
    }
    const Plan plan = acting ? Decide(*observation, carryover) : MakePlan(*observation, policy_);
    watcher(*observation, plan);
    result.marks = plan.marks;
    result.after = MeasuresOf(observation->runtime);
    result.held_back = HeldBack(*observation, plan);
    if (round == 0) result.before = result.after;
    if (result.dry_run) {
      result.after = plan.after;
      result.removed = PlannedRemovals(*observation, plan);
    }
    if (result.dry_run || !acting || plan.steps.empty()) return result;
    acting = Execute(*observation, plan, carryover, result) && round + 1 < kMostRounds;
  }
}

}  // namespace guard
