// Stops running containers: those of evicted pods, and the sidecars of pods whose work is over.
#include <algorithm>

#include "guard/engine/executor.h"

namespace guard {

void Executor::StopContainers(const Observation& observation, const Plan& plan,
                              std::span<const Index> running, Reason reason) const {
  static constexpr std::chrono::seconds kLongestGrace{30};
  // A stop mostly waits, so many can be under way at once.
  const std::size_t at_once = patience == base::Duration() ? 1 : 32;
  base::ParallelFor(running.size(), at_once, [&](std::size_t i) {
    const ApiPod* api = plan.index.pods[plan.index.pod_of.containers[running[i]]].api;
    const auto grace = std::min(api != nullptr ? api->grace : kLongestGrace, kLongestGrace);
    const Removal container = RemovalOf(observation.runtime.containers.items[running[i]], reason);
    const absl::Status status = gate.StopContainer(container, grace);
    // Stopping an evicted pod's sandbox ends the container too, or reports why it cannot.
    if (!status.ok() && reason != Reason::kEvicted) gate.Failed("remove", container, status);
  });
}

}  // namespace guard
