#include "guard/rules/pod_result.h"

#include <algorithm>

namespace guard {
namespace {

using Role = ContainerSpec::Role;

bool WouldRestart(const ContainerSpec& spec, std::int32_t code) {
  const auto matches = [&](const RestartRule& rule) {
    return rule.in != (std::ranges::find(rule.codes, code) == rule.codes.end());
  };
  return std::ranges::any_of(spec.rules, matches) || spec.restart == RestartPolicy::kAlways ||
         (spec.restart == RestartPolicy::kOnFailure && code != 0);
}

// Every container but a sidecar's latest run has exited, and the clock agrees on which is latest.
bool OnlySidecarsRun(const Observation& observation, const PodIndex& index, Index pod,
                     const TextMap<std::string_view, const cri::Container*>& latest) {
  const std::vector<ContainerSpec>& specs = index.pods[pod].api->containers;
  return std::ranges::all_of(index.of_pod.containers[pod], [&](Index i) {
    const cri::Container& each = observation.runtime.containers.items[i];
    const cri::Container& last = *latest.at(each.name);
    const bool exited = each.state == cri::ContainerState::kExited;
    if (&each != &last)
      return exited && each.attempt < last.attempt && each.created_at < last.created_at;
    const auto spec = std::ranges::find(specs, each.name, &ContainerSpec::name);
    return exited || (each.state == cri::ContainerState::kRunning && spec != specs.end() &&
                      spec->role == Role::kSidecar);
  });
}

std::optional<Phase> PhaseOf(const std::vector<ContainerResult>& containers) {
  bool failed = false;
  for (const auto& [spec, id, attempt, exit] : containers) {
    // Init containers come first. After one that has failed for good, the rest never start.
    if (id.empty()) return std::nullopt;
    if (spec.role == Role::kSidecar) continue;
    if (spec.role == Role::kInit && exit->code == 0) continue;
    if (WouldRestart(spec, exit->code)) return std::nullopt;
    if (spec.role == Role::kInit) return Phase::kFailed;
    failed = failed || exit->code != 0;
  }
  return failed ? Phase::kFailed : Phase::kSucceeded;
}

}  // namespace

std::vector<Index> LatestRuns(const Observation& observation, const PodIndex& index, Index pod) {
  const auto& items = observation.runtime.containers.items;
  std::vector<Index> runs(index.of_pod.containers[pod].begin(), index.of_pod.containers[pod].end());
  std::ranges::sort(runs, std::greater(),
                    [&](Index i) { return std::tie(items[i].name, items[i].attempt); });
  runs.erase(std::ranges::unique(runs, {}, [&](Index i) { return items[i].name; }).begin(),
             runs.end());
  return runs;
}

std::optional<PodResult> SettledResult(const Observation& observation, const PodIndex& index,
                                       Index pod) {
  const ApiPod& api = *index.pods[pod].api;
  if (index.pods[pod].state_unknown || api.restart_rules_unknown ||
      std::ranges::count(api.containers, Role::kRegular, &ContainerSpec::role) == 0) {
    return std::nullopt;
  }
  TextMap<std::string_view, const cri::Container*> latest;
  for (const Index i : LatestRuns(observation, index, pod)) {
    const cri::Container& run = observation.runtime.containers.items[i];
    latest[run.name] = &run;
  }
  if (!OnlySidecarsRun(observation, index, pod, latest)) return std::nullopt;

  PodResult result{api.uid, api.pod_namespace, api.name, Phase::kUnknown,
                   observation.api.node.runtime};
  for (const ContainerSpec& spec : api.containers) {
    ContainerResult& container = result.containers.emplace_back(ContainerResult{spec});
    if (!latest.contains(spec.name)) continue;
    const cri::Container& run = *latest.at(spec.name);
    container.id = run.id;
    container.attempt = run.attempt;
    if (run.state == cri::ContainerState::kRunning) continue;
    const Exit* exit = observation.ExitOf(run.id);
    if (exit == nullptr) return std::nullopt;
    container.exit = *exit;
  }
  const std::optional<Phase> phase = PhaseOf(result.containers);
  if (!phase) return std::nullopt;
  result.phase = *phase;
  return result;
}

}  // namespace guard
