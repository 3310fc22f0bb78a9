// Moves a recovery through its phases. docs/safety.md has the procedure.
#include "guard/state/advance.h"

namespace guard {
namespace {

using enum RecoveryPhase;

// More pods may settle during one round of writes.
constexpr int kMostRoundsOfWrites = 3;

RecoveryState WithoutProgress(RecoveryState recovery, RecoveryPhase phase) {
  return {.phase = phase,
          .next_at = recovery.next_at,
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

}  // namespace

RecoveryState BeginCycle(RecoveryState recovery, base::Moment now) {
  if (now >= recovery.next_at) return WithoutProgress(std::move(recovery), kReady);
  return recovery.under_way() ? recovery : WithoutProgress(std::move(recovery), kResting);
}

RecoveryState Advance(RecoveryState recovery, const Round& round) {
  const auto& [plan, action, outcome, now] = round;
  const bool judged = plan.seen.api.fresh && plan.seen.complete() && plan.trusts_api();
  if (judged) {
    recovery.ended_before.clear();
    recovery.ended_for_kubelet.clear();
    for (Index pod = 0; pod < plan.index.pods.size(); ++pod) {
      if (plan.verdicts.ended_for_kubelet[pod])
        recovery.ended_for_kubelet.emplace(plan.index.pods[pod].uid);
    }
  }
  const bool restarted = outcome.kubelet_restarts > 0;
  if (outcome.interrupted && !restarted) return recovery;

  if (action == Action::kRestartKubelet) {
    if (!recovery.under_way()) recovery.next_at = plan.seen.ended_at + kBetweenRecoveries;
    return restarted ? Restarted(std::move(recovery), round)
                     : WithoutProgress(std::move(recovery), kResting);
  }
  if (action == Action::kStopSidecars) recovery.phase = kWritingStatuses;
  if (action == Action::kStopUnstarted) recovery.unstarted_stopped = true;
  if (action == Action::kWriteStatuses &&
      (++recovery.rounds_of_writes == kMostRoundsOfWrites || !outcome.failures.empty())) {
    recovery.phase = kRestartingAgain;
  }
  const bool ended = plan.level != Level::kOver || (judged && !plan.has_work());
  return recovery.under_way() && ended ? WithoutProgress(std::move(recovery), kResting) : recovery;
}

}  // namespace guard
