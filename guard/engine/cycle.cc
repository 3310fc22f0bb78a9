#include "guard/engine/cycle.h"

namespace guard {
namespace {

// On k3s, restarting the kubelet takes the runtime and the API away for a moment too.
absl::StatusOr<Observed> Observe(const Cycle& cycle, const State& state) {
  using namespace std::chrono_literals;
  base::Clock& clock = cycle.executor.clock;
  while (true) {
    absl::StatusOr<Observed> observed = cycle.observer.Observe(state);
    const bool restarting =
        state.carryover.recovery.restarts > 0 && clock.Now() < state.restarted_at + 90s;
    if (!restarting || (observed.ok() && (observed->observation.api.fresh || !observed->listed)))
      return observed;
    const base::Duration asked = observed.ok() ? observed->observation.api.retry_after : 0s;
    if (asked > 30s || !clock.Sleep(std::max<base::Duration>(2s, asked), cycle.executor.stop))
      return observed;
  }
}

// One kind of work in a round. Dead items go first, unless a recovery has begun: removals could
// give the kubelet its sight back half-way. The choice of pods to evict is not checked again, so
// an eviction follows a reading at once, with no removal in between.
Outcome Execute(const Executor& executor, const Observed& observed, const Plan& plan,
                const Carryover& carryover) {
  const bool recovers =
      plan.after_recovery && (plan.steps.empty() || carryover.recovery.restarts > 0);
  Executor::Ending ending = Executor::Ending::kCutShort;
  if (recovers) {
    executor.Recover(observed.observation, plan);
  } else if (!plan.steps.empty()) {
    ending = executor.Remove(observed, plan, carryover);
  } else {
    executor.Evict(observed.observation, plan);
  }
  Outcome outcome = executor.gate.Take();
  if (recovers) outcome.recovery = plan.recovery.next;
  outcome.plan_done = ending == Executor::Ending::kDone;
  outcome.made_room = ending == Executor::Ending::kMadeRoom;
  outcome.interrupted = ending == Executor::Ending::kRuntimeDown || executor.stop.stop_requested();
  return outcome;
}

}  // namespace

absl::StatusOr<CycleSummary> Cycle::Run(State& state) const {
  const base::Moment began = executor.clock.Now();
  state = BeginCycle(std::move(state), began);
  executor.gate.BeginCycle();
  CycleSummary result{.dry_run = policy.dry_run};
  const absl::Status read = Continue(state, result);
  state = EndCycle(std::move(state), read.ok() ? &result : nullptr, began, executor.clock.Now());
  if (!read.ok() && result.marks.limit == 0) return read;
  return result;
}

absl::Status Cycle::Continue(State& state, CycleSummary& result) const {
  for (bool again = true; again;) {
    const absl::StatusOr<Observed> observed = Observe(*this, state);
    if (!observed.ok()) {
      result.failures.push_back({"list", base::Message(observed.status())});
      result.after_measured = false;
      return observed.status();
    }
    const Plan plan = MakePlan(observed->observation, policy, state.carryover);
    const bool stopping = executor.stop.stop_requested();
    const bool acts = GoesOn(state.cycle, plan) && !policy.dry_run && !stopping;
    // A fresh API list is waited for only when there is nothing to do without it.
    const bool lists = plan.wants_fresh_list && !observed->listed && !acts && !stopping;
    if (!lists) watcher(observed->observation, plan);
    result.Describe(observed->observation, plan, state.carryover);
    // The stop may have cancelled a call, which says nothing about the node.
    if (stopping) break;

    Outcome outcome = acts ? Execute(executor, *observed, plan, state.carryover) : Outcome();
    state = Advance(std::move(state), *observed, plan, outcome, executor.clock.Now());
    state.list_wanted = lists || (acts && state.carryover.recovery.restarts > 0);
    result.Add(std::move(outcome));
    again = acts || lists;
  }
  return absl::OkStatus();
}

Outcome Cycle::DeleteTerminatedPods(State& state, base::Moment deadline) const {
  if (policy.dry_run) return {};
  state.deletion_pace =
      executor.Delete(std::exchange(state.deletions, {}), policy.deletions_per_second,
                      state.deletion_pace, std::min(deadline, state.deletions_until));
  Outcome outcome = executor.gate.Take();
  state = Advance(std::move(state), outcome, executor.clock.Now());
  return outcome;
}

}  // namespace guard
