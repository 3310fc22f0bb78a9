// Carries out the next action of --restart-kubelet.
#include "guard/engine/executor.h"
#include "guard/engine/last_check.h"

namespace guard {
namespace {

// The next chance is ten minutes away, so a passing fault of the API is waited out.
absl::Status Report(const Executor& executor, const PodResult& result, base::Backoff& backoff) {
  while (true) {
    absl::Status status = executor.gate.WritePodStatus(result);
    const bool may_pass = absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
    if (!may_pass || backoff.wait >= backoff.longest ||
        base::RetryAfter(status) > 2 * backoff.longest)
      return status;
    backoff.Failed(executor.clock.Now(), base::RetryAfter(status));
    if (!executor.clock.Sleep(backoff.until - executor.clock.Now(), executor.stop)) return status;
  }
}

void ReportResults(const Executor& executor, const Recovery& recovery) {
  // One refusal may be that pod's. This many in a row are the API's.
  constexpr int kMostRefusals = 5;
  int refusals = 0;
  base::Backoff backoff{std::chrono::seconds(1), std::chrono::seconds(16)};
  for (const auto& [pod, result] : recovery.settled) {
    // A sidecar that could not be stopped leaves its pod running.
    const bool runs = std::ranges::any_of(result.containers, [](const ContainerResult& each) {
      return !each.id.empty() && !each.exit;
    });
    if (runs || refusals >= kMostRefusals) continue;
    const absl::Status status = Report(executor, result, backoff);
    if (absl::IsCancelled(status)) return;
    // A pod that has just been deleted goes as `gone`.
    refusals = status.ok() || absl::IsNotFound(status) ? 0 : refusals + 1;
    if (refusals == 0) continue;
    executor.gate.Failed({"report",
                          fmt::format("cannot report the result of pod {}/{}: {}",
                                      result.pod_namespace, result.name, base::Message(status)),
                          "", base::Message(status)});
  }
}

// Stopping makes the list no shorter, so the kubelet stays blind until all are stopped. It never
// starts a container in a stopped sandbox, and so cannot race with their removal.
absl::Status StopUnstarted(const Executor& executor, const Observation& observation,
                           const Plan& plan, Index sandbox, const Removal& item) {
  const bool streams = observation.kubelet_lists == KubeletLists::kStreaming &&
                       observation.runtime.sandboxes.batches;
  ASSIGN_OR_RETURN(const auto all,
                   executor.runtime.Select(cri::Query<cri::Sandbox>{.stream = streams}));
  const std::uint64_t reply = all.batches ? all.batches->most_bytes : all.bytes;
  if (reply <= observation.limit_bytes) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool empty, LastCheck(executor.runtime, observation, plan).Empty(sandbox));
  return empty ? executor.gate.StopSandbox(item) : absl::OkStatus();
}

}  // namespace

void Executor::Recover(const Observation& observation, const Plan& plan) const {
  const Recovery& recovery = plan.recovery;
  if (recovery.next == Recovery::Action::kRestart) {
    if (const absl::Status status = gate.RestartKubelet(); !status.ok() && !stop.stop_requested()) {
      gate.Failed({"restart", "cannot restart the kubelet: " + base::Message(status), "",
                   base::Message(status)});
    }
  }
  if (recovery.next == Recovery::Action::kStopSidecars) {
    StopContainers(observation, plan, recovery.sidecars, Reason::kSidecar);
  }
  if (recovery.next == Recovery::Action::kWriteStatuses) ReportResults(*this, recovery);
  if (recovery.next != Recovery::Action::kStopUnstarted) return;
  for (const Index pod : recovery.unstarted) {
    for (const Index i : plan.index.of_pod.sandboxes[pod]) {
      const cri::Sandbox& sandbox = observation.runtime.sandboxes.items[i];
      if (stop.stop_requested() || sandbox.state != cri::SandboxState::kReady) continue;
      const Removal item = RemovalOf(sandbox, Reason::kUnstarted);
      const absl::Status status = StopUnstarted(*this, observation, plan, i, item);
      if (!status.ok()) gate.Failed("remove", item, status);
    }
  }
}

}  // namespace guard
