// Ends live pods: the one exception to the safety rules.
#include <algorithm>

#include "guard/engine/executor.h"
#include "guard/engine/last_check.h"

namespace guard {
namespace {

// Until the API has the deletion, the kubelet would only start the pod again.
std::vector<Index> DeleteInApi(const Executor& executor, const Plan& plan) {
  std::vector<Index> deleted;
  for (const Index pod : plan.evictions.pods) {
    const Removal eviction = EvictionOf(plan, pod);
    const absl::Status status = executor.gate.EvictPod(eviction, plan.index.pods[pod].api);
    if (status.ok()) {
      deleted.push_back(pod);
    } else {
      executor.collector.Failed("evict", eviction, status);
    }
  }
  return deleted;
}

std::vector<Removal> ContainersOf(const Executor& executor, const Plan& plan, Index sandbox) {
  std::vector<Removal> containers;
  for (const Index i : plan.index.containers_of_sandbox[sandbox]) {
    Removal& removal =
        containers.emplace_back(RemovalOf(plan.seen.runtime.containers.items[i], Reason::kEvicted));
    if (const auto status = executor.runtime.FindContainer(removal.id);
        status.ok() && status->match == cri::Match::kOne) {
      removal.Learn(status->exit);
      removal.log_path = status->log_path;
    }
  }
  return containers;
}

absl::Status RefuseUnlessOnlyThePods(LastCheck::Contents contents) {
  if (contents == LastCheck::Contents::kAllowed) return absl::OkStatus();
  return absl::FailedPreconditionError(
      contents == LastCheck::Contents::kOthers
          ? "its sandbox now holds a container that does not belong to the pod"
          : "its sandbox holds new containers, and they are too big for the runtime to list");
}

// Stopping and removing a sandbox each kill whatever runs in it, so the check comes before each.
absl::Status RemoveEvictedSandbox(const Executor& executor, const Plan& plan, Index sandbox) {
  LastCheck last_check(executor.runtime, plan);
  const auto check = [&] { return last_check.ContentsOf(sandbox, LastCheck::Allowed::kThePods); };
  const Removal item = RemovalOf(plan.seen.runtime.sandboxes.items[sandbox], Reason::kEvicted);
  ASSIGN_OR_RETURN(LastCheck::Contents contents, check());
  const bool one_by_one = contents == LastCheck::Contents::kTooMany;
  if (one_by_one) {
    for (const Removal& container : ContainersOf(executor, plan, sandbox))
      RETURN_IF_ERROR(executor.gate.RemoveContainer(container));
    ASSIGN_OR_RETURN(contents, check());
  }
  RETURN_IF_ERROR(RefuseUnlessOnlyThePods(contents));
  RETURN_IF_ERROR(executor.gate.StopSandbox(item));
  const std::vector<Removal> containers =
      one_by_one ? std::vector<Removal>() : ContainersOf(executor, plan, sandbox);
  ASSIGN_OR_RETURN(contents, check());
  RETURN_IF_ERROR(RefuseUnlessOnlyThePods(contents));
  return executor.gate.RemoveSandbox(item, containers);
}

}  // namespace

// Each stage is finished for all pods before the next, because the kubelet regains its sight with
// the first removals.
void Executor::EvictPods(const Plan& plan) const {
  const std::vector<Index> pods = DeleteInApi(*this, plan);
  std::vector<Index> running;
  for (const Index pod : pods) {
    std::ranges::copy_if(
        plan.index.of_pod.containers[pod], std::back_inserter(running), [&](Index i) {
          return plan.seen.runtime.containers.items[i].state == cri::ContainerState::kRunning;
        });
  }
  StopContainers(plan, running, Reason::kEvicted);
  base::ParallelFor(pods.size(), AtOnce(4), [&](std::size_t i) {
    for (const Index sandbox : plan.index.of_pod.sandboxes[pods[i]]) {
      const absl::Status status = RemoveEvictedSandbox(*this, plan, sandbox);
      if (!status.ok()) collector.Failed("evict", EvictionOf(plan, pods[i]), status);
    }
  });
}

}  // namespace guard
