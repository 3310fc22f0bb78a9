// Moves a recovery through its phases. docs/safety.md has the procedure.
#include "guard/state/advance.h"

namespace guard {
namespace {

using enum RecoveryPhase;

RecoveryState WithoutProgress(RecoveryState recovery, RecoveryPhase phase) {
  return {.phase = phase,
          .pause = recovery.pause,
          .ended_for_kubelet = std::move(recovery.ended_for_kubelet)};
}

RecoveryState Restarted(RecoveryState recovery, const Round& round) {
  recovery.phase = recovery.under_way() ? kRemoving : kStoppingSidecars;
  recovery.restarted_at = round.ended_at;
  recovery.fingerprint = Fingerprint(round.plan.seen.runtime);
  for (const Pod& pod : round.plan.index.pods) {
    if (pod.api == nullptr || pod.api->finished())
      recovery.ended_before.emplace(pod.uid, pod.phase_version());
  }
  return recovery;
}

TextSet<std::string> EndedForKubelet(const Plan& plan) {
  TextSet<std::string> uids;
  for (Index pod = 0; pod < plan.index.pods.size(); ++pod) {
    if (plan.verdicts.ended_for_kubelet[pod]) uids.emplace(plan.index.pods[pod].uid);
  }
  return uids;
}

base::Backoff AfterSuccess(base::Backoff pause) {
  const base::Duration wait = std::min<base::Duration>(pause.wait, kLongestPauseAfterSuccess);
  pause.until -= std::exchange(pause.wait, wait) - wait;
  return pause;
}

}  // namespace

// The pause starts over after ten quiet minutes. It outlasts a reload, and with the unit or the
// chart a restart of the daemon, except that an interrupted recovery may be begun once more.
base::Backoff NextPause(base::Backoff pause, base::Moment now) {
  if (now >= pause.until + pause.longest) pause.Succeeded();
  pause.Failed(now);
  return pause;
}

RecoveryState BeginCycle(RecoveryState recovery, base::Moment now) {
  if (recovery.under_way() && now < recovery.restarted_at + recovery.pause.longest) return recovery;
  const RecoveryPhase phase = now >= recovery.pause.until ? kReady : kResting;
  return WithoutProgress(std::move(recovery), phase);
}

RecoveryState Advance(RecoveryState recovery, const Round& round) {
  const auto& [plan, action, outcome, now] = round;
  const bool judged = plan.seen.api.fresh && plan.seen.complete() && plan.trusts_api();
  if (judged) {
    recovery.ended_before.clear();
    recovery.ended_for_kubelet = EndedForKubelet(plan);
  }
  const bool restarted = outcome.kubelet_restarts > 0;
  if (plan.level != Level::kOver) recovery.pause = AfterSuccess(recovery.pause);
  for (const PodResult& each : outcome.statuses_written) recovery.written.insert(each.uid);
  // A restart that has failed counts too.
  const bool tried = restarted || (action == Action::kRestartKubelet && !outcome.failures.empty());
  if (outcome.interrupted && !tried) return recovery;

  if (action == Action::kRestartKubelet) {
    if (!recovery.under_way()) recovery.pause = NextPause(recovery.pause, plan.seen.ended_at);
    return restarted ? Restarted(std::move(recovery), round)
                     : WithoutProgress(std::move(recovery), kResting);
  }
  if (action == Action::kStopSidecars) recovery.phase = kWritingStatuses;
  if (action == Action::kStopUnstarted) recovery.unstarted_stopped = true;
  if (action == Action::kWriteStatuses) {
    if (recovery.last_round_of_writes() || !outcome.failures.empty())
      recovery.phase = kRestartingAgain;
    ++recovery.rounds_of_writes;
  }
  const bool ended = plan.level != Level::kOver || (judged && !plan.has_work());
  return recovery.under_way() && ended ? WithoutProgress(std::move(recovery), kResting) : recovery;
}

}  // namespace guard
