#include "guard/engine/state.h"

#include <algorithm>

namespace guard {
namespace {

using namespace std::chrono_literals;

// A consistent list is dear to the API server, and thousands of nodes may want one at once.
constexpr base::Duration kBetweenLists = 30s;
// Where the lists do not shrink, a cycle still has to end.
constexpr int kMostFutileRounds = 64;
constexpr base::Duration kLongestWithoutRemoval = 1min;

void LearnFromApi(State& state, const Observed& observed, const Plan& plan) {
  const ApiView& api = observed.observation.api;
  if (observed.listed)
    state.next_list = observed.ended_at + std::max(kBetweenLists, api.retry_after);
  if (observed.listed || api.fresh) state.carryover.deletable.clear();
  state.list_problem = api.list_problem;
  state.deletions.clear();
  for (const ApiPod* pod : plan.deletions) state.deletions.push_back(*pod);
  if (!plan.verdicts.api_untrusted_reason.empty()) return;
  state.carryover.api_was_trusted = true;
  if (!api.fresh) return;
  const auto gone = std::make_shared<TextSet<std::string>>();
  for (const Pod& pod : plan.index.pods) {
    if (pod.from_api && pod.api == nullptr) gone->emplace(pod.uid);
  }
  state.gone = gone;
  state.deletions_until = observed.ended_at + kBetweenLists;
  for (const ApiPod* pod : plan.deletions) state.carryover.deletable.insert(pod->uid);
}

// The API forgets who finished a pod when it deletes the pod, so we remember for as long as the
// runtime has it.
void RememberFinishedPods(State& state, const Observation& observation, const Plan& plan) {
  const ApiView& api = observation.api;
  const auto uids = std::make_shared<TextSet<std::string>>();
  // The watch may have told of a pod that began after the runtime was read.
  for (const std::string& uid : *api.seen_finished) {
    if (!observation.complete() || !state.seen_finished->contains(uid)) uids->insert(uid);
  }
  const bool ours = api.HasBootOf(observation.machine);
  for (const Pod& pod : plan.index.pods) {
    if (api.SeenFinished(pod.uid) || (ours && pod.api != nullptr && pod.api->finished_by_kubelet()))
      uids->emplace(pod.uid);
  }
  state.seen_finished = uids;
}

// Only those that the runtime still has need be remembered.
void KeepEndedPods(Carryover& carryover, const Plan& plan) {
  carryover.ended_for_kubelet.clear();
  for (Index pod = 0; pod < plan.index.pods.size(); ++pod) {
    if (plan.verdicts.ended_for_kubelet[pod])
      carryover.ended_for_kubelet.emplace(plan.index.pods[pod].uid);
  }
  carryover.recovery.ended_before.clear();
}

void FollowRecovery(State& state, const Observed& observed, const Plan& plan,
                    const Outcome& outcome, base::Moment now) {
  using enum Recovery::Action;
  const Observation& observation = observed.observation;
  RecoveryProgress& progress = state.carryover.recovery;
  const bool judged =
      observation.api.fresh && observation.complete() && plan.verdicts.api_untrusted_reason.empty();
  if (judged) KeepEndedPods(state.carryover, plan);
  if (outcome.interrupted && outcome.kubelet_restarts == 0) return;
  if (outcome.recovery != kNothing && progress.restarts == 0)
    state.next_recovery = observed.ended_at + kBetweenRecoveries;
  progress.sidecars_stopped = progress.sidecars_stopped || outcome.recovery == kStopSidecars;
  if (outcome.recovery == kWriteStatuses)
    progress.reports += outcome.failures.empty() ? 1 : RecoveryProgress::kMostReports;
  progress.unstarted_stopped = progress.unstarted_stopped || outcome.recovery == kStopUnstarted;
  if (outcome.kubelet_restarts > 0) {
    ++progress.restarts;
    state.restarted_at = now;
    progress.fingerprint = Fingerprint(observation.runtime);
    for (const Pod& pod : plan.index.pods) {
      if (pod.api == nullptr || pod.api->finished())
        progress.ended_before.emplace(pod.uid, pod.phase_version());
    }
  } else if (outcome.recovery == kRestart ||
             (progress.restarts > 0 && ((judged && !plan.has_work()) || !observation.blind()))) {
    progress = {.allowed = false};
  }
}

// An item that a complete reading lacks has gone, and needs no retry.
void ForgetWhatWent(Carryover& carryover, const Observation& observation) {
  if (carryover.retries.empty() || !observation.complete()) return;
  TextMap<std::string, Retry> left;
  // What an earlier walk found lacks whatever we removed, and its bytes can add up by chance.
  if (observation.runtime.containers.recalled || observation.runtime.sandboxes.recalled) {
    for (const auto& entry : carryover.retries) {
      if (entry.second.counted) left.insert(entry);
    }
  }
  const auto keep = [&](std::string_view id) {
    if (const auto found = carryover.retries.find(id); found != carryover.retries.end())
      left.insert(*found);
  };
  ForEachList(observation.runtime, [&](ListKind, const auto& items) {
    for (const auto& item : items) {
      keep(item.id);
      keep(item.pod_uid);
    }
  });
  for (const auto& [uid, pod] : *observation.api.pods) keep(uid);
  carryover.retries = std::move(left);
}

}  // namespace

// Without pressure, what has died since the last plan can wait for the next cycle.
bool GoesOn(const CycleProgress& cycle, const Plan& plan) {
  return plan.has_work() && !cycle.given_up &&
         (!cycle.plan_done || plan.pressed != PerList<bool>());
}

State BeginCycle(State state, base::Moment now) {
  Carryover& carryover = state.carryover;
  state.cycle = {.removed_at = now};
  carryover.pressed = carryover.critical = {};
  carryover.made_room = false;
  carryover.largest_holders.reset();
  carryover.evicted.clear();
  if (now >= state.deletions_until) carryover.deletable.clear();
  for (auto& [id, retry] : carryover.retries) retry.waiting = retry.backoff.until > now;
  if (now >= state.next_recovery) carryover.recovery = {};
  if (carryover.recovery.restarts == 0)
    carryover.recovery = {.allowed = now >= state.next_recovery};
  return state;
}

State Advance(State state, const Observed& observed, const Plan& plan, const Outcome& outcome,
              base::Moment now) {
  state.reads = observed.reads;
  state.exits = observed.exits;
  state.carryover.pressed = plan.pressed;
  state.carryover.critical = plan.critical;
  state.carryover.largest_holders = plan.largest_holders;
  state.carryover.made_room = state.carryover.made_room || outcome.made_room;
  LearnFromApi(state, observed, plan);
  RememberFinishedPods(state, observed.observation, plan);
  FollowRecovery(state, observed, plan, outcome, now);
  ForgetWhatWent(state.carryover, observed.observation);
  state = Advance(std::move(state), outcome, now);

  // While the kubelet is blind, each item that turns out to be stuck brings the others nearer.
  CycleProgress& cycle = state.cycle;
  // That must not go on for ever on items that keep coming.
  const cri::Snapshot& runtime = observed.observation.runtime;
  if (!cycle.known_until || !outcome.removed.empty())
    cycle.known_until = observed.observation.machine.now;
  const bool known =
      plan.steps.empty() || std::ranges::any_of(plan.steps, [&](const Step& step) {
        return (step.list == ListKind::kContainers
                    ? runtime.containers.items[step.item].created_at
                    : runtime.sandboxes.items[step.item].created_at) <= cycle.known_until;
      });
  const bool learned = plan.level == Level::kOver && known &&
                       (!outcome.failures.empty() || !outcome.skipped.empty() ||
                        outcome.recovery != Recovery::Action::kNothing);
  cycle.plan_done = outcome.plan_done && !plan.wants_fresh_list && observed.observation.complete();
  // A reload must not make the work that it cut short wait for the next list.
  if (outcome.interrupted)
    state.next_list = std::min(state.next_list, now + observed.observation.api.retry_after);
  if (learned) cycle.removed_at = now;
  const std::uint64_t bytes = TotalBytes(MeasuresOf(observed.observation));
  cycle.futile_rounds += bytes < cycle.least_bytes || learned ? 0 : 1;
  cycle.least_bytes = std::min(cycle.least_bytes, bytes);
  cycle.given_up = cycle.given_up || outcome.interrupted ||
                   cycle.futile_rounds >= kMostFutileRounds ||
                   now - cycle.removed_at >= kLongestWithoutRemoval + observed.took;
  return state;
}

State Advance(State state, const Outcome& outcome, base::Moment now) {
  Carryover& carryover = state.carryover;
  const auto wait = [&](const std::string& id, std::string_view cause) -> Retry& {
    Retry& retry = carryover.retries[id];
    retry.cause = cause;
    retry.waiting = true;
    retry.backoff.Failed(now);
    carryover.deletable.erase(id);
    return retry;
  };
  std::unordered_set<std::string_view> removed;
  for (const Removal& each : outcome.removed) {
    removed.insert(each.id);
    state.cycle.removed_at = now;
    // This entry lasts only if the next reading still has the item.
    if (each.kind != Kind::kPod) wait(each.id, kCameBack).counted = true;
    if (each.kind == Kind::kPod) carryover.deletable.erase(each.id);
    if (each.kind == Kind::kPod && each.reason == Reason::kEvicted)
      carryover.evicted.insert(each.id);
  }
  state.reads = cri::Without(std::move(state.reads), removed);
  for (const Failure& each : outcome.failures) {
    if (!each.id.empty()) wait(each.id, each.cause);
  }
  for (const auto& [id, cause] : outcome.skipped) wait(id, cause);
  return state;
}

State EndCycle(State state, const CycleSummary* result, base::Moment began, base::Moment now) {
  const base::Duration idle = began - std::exchange(state.measured_at, now);
  if (result == nullptr) {
    state.trend = {};
    state.deletions.clear();
    return state;
  }
  // A dry run's forecast did not come true.
  state.trend = Advance(state.trend, SizesOf(result->before),
                        SizesOf(result->dry_run ? result->before : result->after), idle);
  return state;
}

}  // namespace guard
