#include "guard/plan/forecast.h"

namespace guard {

Forecast::Forecast(const Plan& now, const Policy& policy, const State& state) : now_(now) {
  const Recovery& recovery = now.recovery;
  if (!recovery.next) return;
  Observation later = now.seen;
  ApiPods pods = *later.api.pods;
  TextSet<std::string> ended = state.recovery.ended_for_kubelet;
  for (const Index pod : recovery.ended) ended.emplace(now.index.pods[pod].uid);
  for (const auto& [pod, result] : recovery.settled) {
    pods.at(result.uid).phase = result.phase;
    pods.at(result.uid).finished_at = later.machine.now;
    ended.insert(result.uid);
  }
  for (const Index i : recovery.sidecars)
    later.runtime.containers.items[i].state = cri::ContainerState::kExited;
  for (const Index pod : recovery.unstarted) {
    for (const Index i : now.index.of_pod.sandboxes[pod])
      later.runtime.sandboxes.items[i].state = cri::SandboxState::kNotReady;
  }
  later.api.pods = std::make_shared<const ApiPods>(std::move(pods));
  const State recovered{state.cycle,
                        state.api,
                        state.retries,
                        {.phase = RecoveryPhase::kResting, .ended_for_kubelet = std::move(ended)},
                        state.evictions};
  after_recovery_ = MakePlan(std::move(later), policy, recovered);
}

}  // namespace guard
