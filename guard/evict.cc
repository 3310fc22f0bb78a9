#include "guard/evict.h"

#include <algorithm>

#include "base/threads.h"

namespace guard {
namespace {

constexpr std::chrono::seconds kLongestGrace{30};
// A stop mostly waits, so many can be under way at once.
constexpr std::size_t kStopWidth = 32;

// Until the API has the deletion, the kubelet would only start the pod again.
std::vector<Index> DeleteInApi(const Means& means, const Plan& plan) {
  std::vector<Index> deleted;
  for (const Index index : plan.evictions) {
    if (means.stop.stop_requested()) break;
    const Pod& pod = plan.facts.pods[index];
    // A pod that the API lacks is planned only once a fresh list has confirmed that.
    const absl::Status status =
        pod.api == nullptr ? absl::OkStatus() : means.pods->Delete(*pod.api);
    if (status.ok() || absl::IsNotFound(status)) {
      deleted.push_back(index);
      means.journal.Removed(EvictionOf(plan, index));
    } else {
      means.journal.Failed("evict", EvictionOf(plan, index), base::Message(status));
    }
  }
  return deleted;
}

void StopContainers(const Means& means, const Observation& observation, const Plan& plan,
                    const std::vector<Index>& pods) {
  const auto& containers = observation.runtime.containers.items;
  std::vector<Index> running;
  for (const Index pod : pods) {
    for (const Index i : plan.facts.containers_of_pod[pod]) {
      if (containers[i].state == cri::ContainerState::kRunning) running.push_back(i);
    }
  }
  const auto start = base::Steady::now();
  base::ParallelFor(running.size(), kStopWidth, [&](std::size_t i) {
    const ApiPod* api = plan.facts.pods[plan.facts.pod_of_container[running[i]]].api;
    const auto grace = std::min(api != nullptr ? api->grace : kLongestGrace, kLongestGrace);
    const auto left = std::chrono::ceil<std::chrono::seconds>(start + grace - base::Steady::now());
    // If this fails, stopping the sandbox ends the container, or reports why it cannot.
    means.remover.StopContainer(containers[running[i]].id, std::max(left, std::chrono::seconds(0)))
        .IgnoreError();
  });
}

absl::Status RemoveSandbox(const Means& means, const Observation& observation, const Plan& plan,
                           Index sandbox) {
  const cri::Sandbox& item = observation.runtime.sandboxes.items[sandbox];
  RETURN_IF_ERROR(means.remover.StopSandbox(item.id));
  std::vector<Removal> removals;
  for (const Index i : plan.facts.containers_of_sandbox[sandbox]) {
    Removal& removal =
        removals.emplace_back(RemovalOf(observation.runtime.containers.items[i], kEvicted));
    if (const auto status = means.runtime.FindContainer(removal.id);
        status.ok() && status->match == cri::Match::kOne) {
      removal.exit_code = status->exit_code;
      removal.log_path = status->log_path;
    }
  }
  RETURN_IF_ERROR(means.remover.RemoveSandbox(item.id));
  removals.push_back(RemovalOf(item, kEvicted));
  for (Removal& removal : removals) means.journal.Removed(std::move(removal));
  return absl::OkStatus();
}

}  // namespace

// Each stage is finished for all pods before the next, because the kubelet regains its sight with
// the first removals.
void Evict(const Means& means, const Observation& observation, const Plan& plan) {
  const std::vector<Index> pods = DeleteInApi(means, plan);
  StopContainers(means, observation, plan, pods);
  base::ParallelFor(pods.size(), means.width, [&](std::size_t i) {
    for (const Index sandbox : plan.facts.sandboxes_of_pod[pods[i]]) {
      const absl::Status status = RemoveSandbox(means, observation, plan, sandbox);
      if (status.ok() || means.stop.stop_requested()) continue;
      means.journal.Failed("evict", EvictionOf(plan, pods[i]), base::Message(status));
    }
  });
}

}  // namespace guard
