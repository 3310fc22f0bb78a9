#include "guard/cycle.h"

#include <algorithm>
#include <iterator>

#include "guard/evict.h"
#include "guard/execute.h"

namespace guard {
namespace {

// Each round goes on from a fresh reading, with others in the place of those that failed. Where the
// lists do not shrink, a cycle still has to end.
constexpr int kMostFutileRounds = 64;
// A plan lives at least this many times as long as it took to make.
constexpr int kWorkPerReading = 4;
constexpr std::chrono::minutes kLongestWithoutProgress{1};

void Describe(const Observation& observation, const Plan& plan, CycleResult& result) {
  result.marks = plan.marks;
  result.after = MeasuresOf(observation.runtime);
  result.held_back = HeldBack(observation, plan);
  result.only_unconfirmed = plan.only_unconfirmed;
  result.terminated.reset();
  if (plan.terminated) {
    result.terminated = {plan.terminated->pods.size(), plan.terminated->threshold};
  }
}

}  // namespace

// Waits for a fresh API list only when there is nothing to do without it.
Plan Cycle::Decide(Observation& observation, Carryover& carryover) {
  carryover.can_confirm = observer_.CanRefresh();
  Plan plan = MakePlan(observation, policy_, carryover);
  if (plan.wants_fresh_list && (means_ == nullptr || plan.steps.empty())) {
    observer_.Refresh(observation);
    carryover.can_confirm = false;
    plan = MakePlan(observation, policy_, carryover);
  }
  if (!plan.verdicts.api_doubt.empty()) return plan;
  if (observation.api.fresh) observer_.NoteGone(plan.facts);
  // The operator has been told that their word is ignored. A later fault must not revive it.
  policy_.assume_finished = false;
  return plan;
}

void Cycle::Absorb(Execution execution, CycleResult& result) {
  observer_.Forget(execution.removed);
  if (!execution.removed.empty()) last_progress_ = base::Steady::now();
  for (const std::string& id : execution.failed_ids) backoff_.Failed(id, base::Steady::now());
  std::ranges::move(execution.removed, std::back_inserter(result.removed));
  std::ranges::move(execution.failures, std::back_inserter(result.failures));
}

// True if another round may get further.
bool Cycle::Act(const Observation& observation, const Plan& plan, base::Duration life,
                Carryover& carryover, CycleResult& result) {
  const Ending ending = Execute(*means_, observation, plan, base::Steady::now() + life);
  // An eviction has no last look, so it follows a reading at once, with no removal in between.
  const bool evictions_wait = !plan.steps.empty() && !plan.evictions.empty();
  if (ending == Ending::kDone && !evictions_wait) Evict(*means_, observation, plan);
  Execution execution = means_->journal.Take();
  const bool fell_short = ending == Ending::kCutShort || !execution.failed_ids.empty() ||
                          !execution.skipped_ids.empty() || plan.wants_fresh_list ||
                          evictions_wait || !observation.complete();
  carryover.resting.insert(execution.failed_ids.begin(), execution.failed_ids.end());
  carryover.resting.insert(execution.skipped_ids.begin(), execution.skipped_ids.end());
  carryover.pressed = plan.pressed;
  Absorb(std::move(execution), result);
  return fell_short && ending != Ending::kInterrupted &&
         base::Steady::now() - last_progress_ < kLongestWithoutProgress;
}

absl::StatusOr<CycleResult> Cycle::Run(const Watcher& watcher) {
  CycleResult result{.dry_run = means_ == nullptr};
  Carryover carryover;
  last_progress_ = base::Steady::now();
  for (std::string& id : backoff_.Resting(last_progress_)) carryover.resting.insert(std::move(id));
  deletions_.clear();
  bool acting = true;
  std::uint64_t least_bytes = UINT64_MAX;
  for (int round = 0, futile = 0;; ++round) {
    const auto start = base::Steady::now();
    absl::StatusOr<Observation> observation = observer_.Observe();
    if (!observation.ok()) {
      if (round == 0) return observation.status();
      result.failures.push_back({"list", base::Message(observation.status())});
      result.after_measured = false;
      return result;
    }
    const Plan plan = acting ? Decide(*observation, carryover)
                             : MakePlan(*observation, policy_, {.resting = carryover.resting});
    watcher(*observation, plan);
    Describe(*observation, plan, result);
    if (round == 0) result.before = result.after;
    if (result.dry_run) {
      result.after = plan.after;
      result.removed = PlannedRemovals(*observation, plan);
      return result;
    }
    if (!acting || (plan.steps.empty() && plan.evictions.empty())) {
      for (const ApiPod* pod : plan.deletions) deletions_.push_back(*pod);
      return result;
    }
    const std::uint64_t bytes = Total(SizesOf(result.after));
    futile += bytes < least_bytes ? 0 : 1;
    least_bytes = std::min(least_bytes, bytes);
    const base::Duration life = std::max<base::Duration>(
        means_->plan_life, kWorkPerReading * (base::Steady::now() - start));
    acting = Act(*observation, plan, life, carryover, result) && futile < kMostFutileRounds;
  }
}

void Cycle::Collect(base::Steady::time_point deadline, CycleResult& result) {
  if (deletions_.empty()) return;
  collector_.Delete(*means_, std::exchange(deletions_, {}), policy_.deletions_per_second, deadline);
  Execution execution = means_->journal.Take();
  if (result.terminated) result.terminated->count -= execution.removed.size();
  Absorb(std::move(execution), result);
}

}  // namespace guard
