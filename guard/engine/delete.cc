// Deletes terminated pods, at a pace that the API server can bear.
#include "guard/engine/executor.h"

namespace guard {

Outcome Executor::DeletePods(const Plan& plan, const Policy& policy, base::Backoff pace) const {
  // One refusal may be that pod's, from a webhook say. This many in a row are ours.
  constexpr int kMostFailures = 5;
  const std::vector<const ApiPod*>& pods = plan.deletions.pods;
  // The daemon deletes only until its next cycle is due.
  const base::Moment until =
      policy.unattended ? std::max(plan.next_cycle_at, clock.Now()) : base::Moment::max();
  std::size_t done = 0;
  int failures = 0;
  while (done < pods.size() && failures < kMostFailures && pace.until <= until) {
    const base::Moment start = std::max(pace.until, clock.Now());
    if (!clock.Sleep(start - clock.Now(), gate.stop()) || start > plan.deletions.confirmed_until)
      break;
    pace.until = start + base::Duration(std::chrono::seconds(1)) / policy.deletions_per_second;
    const ApiPod& pod = *pods[done];
    const absl::Status status = gate.DeleteTerminatedPod(pod);
    if (gate.stopping()) break;
    if (absl::IsResourceExhausted(status)) {
      pace.Failed(clock.Now(), base::RetryAfter(status));
      if (policy.unattended || pace.wait < pace.longest) continue;
      collector.Failed({"delete",
                        "cannot delete terminated pods: the API server keeps answering 429 (too "
                        "many requests). Run the same command later."});
      break;
    }
    // The pod that was meant has gone, whether or not another has taken its name.
    const bool gone = absl::IsNotFound(status) || absl::IsAborted(status);
    failures = status.ok() || gone ? 0 : failures + 1;
    if (gone) collector.Skipped(pod.uid, "it was already deleted");
    if (failures > 0) collector.Failed("delete", DeletionOf(pod), status);
    pace.Succeeded();
    collector.Tell(&Listeners::on_progress, ++done, pods.size());
  }
  if (failures >= kMostFailures) pace.Failed(clock.Now(), pace.longest);
  Outcome outcome = collector.Take();
  outcome.deletion_pace = pace;
  outcome.more_to_delete =
      !policy.unattended && done < pods.size() && outcome.failures.empty() && !gate.stopping();
  return outcome;
}

}  // namespace guard
