#include "guard/plan/forecast.h"

namespace guard {

Plan Forecast(Plan plan, const Policy& policy, const State& state) {
  const Recovery& recovery = plan.recovery;
  if (!recovery.next) return plan;
  Observation later = std::move(plan.seen);
  ApiPods pods = *later.api.pods;
  TextSet<std::string> ended = state.recovery.ended_for_kubelet;
  for (const Index pod : recovery.ended) ended.emplace(plan.index.pods[pod].uid);
  for (const auto& [pod, result] : recovery.settled) {
    pods.at(result.uid).phase = result.phase;
    pods.at(result.uid).finished_at = later.machine.now;
    ended.insert(result.uid);
  }
  for (const Index i : recovery.sidecars)
    later.runtime.containers.items[i].state = cri::ContainerState::kExited;
  for (const Index pod : recovery.unstarted) {
    for (const Index i : plan.index.of_pod.sandboxes[pod])
      later.runtime.sandboxes.items[i].state = cri::SandboxState::kNotReady;
  }
  later.api.pods = std::make_shared<const ApiPods>(std::move(pods));
  const State recovered{state.cycle,
                        state.api,
                        state.retries,
                        {.phase = RecoveryPhase::kResting, .ended_for_kubelet = std::move(ended)},
                        state.evictions};
  return MakePlan(std::move(later), policy, recovered);
}

}  // namespace guard
