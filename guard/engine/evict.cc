// Ends live pods: the one exception to the safety rules.
#include <algorithm>

#include "guard/engine/executor.h"

namespace guard {
namespace {

// Until the API has the deletion, the kubelet would only start the pod again.
std::vector<Index> DeleteInApi(const Executor& executor, const Plan& plan) {
  std::vector<Index> deleted;
  for (const Index pod : plan.evictions) {
    if (executor.stop.stop_requested()) break;
    const Removal eviction = EvictionOf(plan, pod);
    const absl::Status status = executor.gate.EvictPod(eviction, plan.index.pods[pod].api);
    if (status.ok()) {
      deleted.push_back(pod);
    } else if (!executor.stop.stop_requested()) {
      executor.gate.Failed(FailureOf("evict", eviction, base::Message(status)));
    }
  }
  return deleted;
}

absl::Status RemoveEvictedSandbox(const Executor& executor, const Observation& observation,
                                  const Plan& plan, Index sandbox) {
  const Removal item = RemovalOf(observation.runtime.sandboxes.items[sandbox], kEvicted);
  ASSIGN_OR_RETURN(const auto held,
                   executor.runtime.Select(cri::Query<cri::Container>{.sandbox_id = item.id}));
  if (!std::ranges::all_of(held.items, &cri::Container::labelled)) {
    return absl::FailedPreconditionError(
        "its sandbox now holds a container that does not belong to the pod");
  }
  RETURN_IF_ERROR(executor.gate.StopSandbox(item));
  std::vector<Removal> contents;
  for (const Index i : plan.index.containers_of_sandbox[sandbox]) {
    Removal& removal =
        contents.emplace_back(RemovalOf(observation.runtime.containers.items[i], kEvicted));
    if (const auto status = executor.runtime.FindContainer(removal.id);
        status.ok() && status->match == cri::Match::kOne) {
      removal.Learn(status->exit);
      removal.log_path = status->log_path;
    }
  }
  return executor.gate.RemoveSandbox(item, contents);
}

}  // namespace

// Each stage is finished for all pods before the next, because the kubelet regains its sight with
// the first removals.
void Executor::Evict(const Observation& observation, const Plan& plan) const {
  const std::vector<Index> pods = DeleteInApi(*this, plan);
  std::vector<Index> running;
  for (const Index pod : pods) {
    std::ranges::copy_if(
        plan.index.of_pod.containers[pod], std::back_inserter(running), [&](Index i) {
          return observation.runtime.containers.items[i].state == cri::ContainerState::kRunning;
        });
  }
  StopContainers(observation, plan, running, kEvicted);
  base::ParallelFor(pods.size(), width, [&](std::size_t i) {
    for (const Index sandbox : plan.index.of_pod.sandboxes[pods[i]]) {
      const absl::Status status = RemoveEvictedSandbox(*this, observation, plan, sandbox);
      if (status.ok() || stop.stop_requested()) continue;
      gate.Failed(FailureOf("evict", EvictionOf(plan, pods[i]), base::Message(status)));
    }
  });
}

}  // namespace guard
