#include "guard/rules/pod_result.h"

#include <algorithm>
#include <functional>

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
  for (const ContainerResult& each : containers) {
    const Role role = each.spec.role;
    if (role == Role::kEphemeral) continue;
    // Init containers come first. After one that has failed for good, the rest never start.
    if (each.id.empty()) return std::nullopt;
    if (role == Role::kSidecar) continue;
    if (role == Role::kInit && each.exit->code == 0) continue;
    if (WouldRestart(each.spec, each.exit->code)) return std::nullopt;
    if (role == Role::kInit) return Phase::kFailed;
    failed = failed || each.exit->code != 0;
  }
  return failed ? Phase::kFailed : Phase::kSucceeded;
}

// A kubelet that sees would have killed that container, and failed the pod.
bool RanPast(base::Time deadline, const ContainerResult& container) {
  const Role role = container.spec.role;
  return (role == Role::kInit || role == Role::kRegular) && container.exit &&
         container.exit->finished_at >= deadline;
}

// False if the container's termination message could not be read.
// With cri-dockerd, a log that must stand in for the message is a link, and so is never read.
bool JoinMessage(const Observation& observation, std::string_view id, Exit& exit) {
  if (exit.message_mount.empty() && !exit.fallback_log) return true;
  const auto own = observation.termination_messages.find(id);
  if (own == observation.termination_messages.end()) return false;
  if (!own->second.empty()) exit.message += (exit.message.empty() ? "" : ": ") + own->second;
  return true;
}

void AddPrevious(const Observation& observation, std::string_view id, ContainerResult& container) {
  const Exit* read = observation.ExitOf(id);
  if (read == nullptr) return;
  if (Exit exit = *read; JoinMessage(observation, id, exit)) {
    container.previous_id = id;
    container.previous_exit = std::move(exit);
  }
}

}  // namespace

std::vector<Index> LatestRuns(const Observation& observation, const PodIndex& index, Index pod,
                              std::size_t each) {
  const auto& items = observation.runtime.containers.items;
  std::vector<Index> runs(index.of_pod.containers[pod].begin(), index.of_pod.containers[pod].end());
  std::ranges::sort(runs, std::greater(),
                    [&](Index i) { return std::tie(items[i].name, items[i].attempt); });
  std::vector<Index> latest;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (i < each || items[runs[i - each]].name != items[runs[i]].name) latest.push_back(runs[i]);
  }
  return latest;
}

std::optional<PodResult> FinalResult(const Observation& observation, const PodIndex& index,
                                     Index pod) {
  const ApiPod& api = *index.pods[pod].api;
  if (index.pods[pod].state_unknown || api.restart_rules_unknown ||
      std::ranges::count(api.containers, Role::kRegular, &ContainerSpec::role) == 0) {
    return std::nullopt;
  }
  TextMap<std::string_view, const cri::Container*> latest;
  TextMap<std::string_view, std::string_view> previous;
  for (const Index i : LatestRuns(observation, index, pod, kRunsInStatus)) {
    const cri::Container& run = observation.runtime.containers.items[i];
    if (!latest.emplace(run.name, &run).second) previous[run.name] = run.id;
  }
  if (!OnlySidecarsRun(observation, index, pod, latest)) return std::nullopt;

  PodResult result{.uid = api.uid,
                   .pod_namespace = api.pod_namespace,
                   .name = api.name,
                   .resource_version = api.resource_version,
                   .runtime = observation.api.node.runtime,
                   .kubelet_minor_version = observation.api.node.kubelet_minor_version};
  for (const ContainerSpec& spec : api.containers) {
    ContainerResult& container = result.containers.emplace_back(ContainerResult{spec});
    if (!latest.contains(spec.name)) continue;
    const cri::Container& run = *latest.at(spec.name);
    container.id = run.id;
    container.attempt = run.attempt;
    if (run.state == cri::ContainerState::kRunning) continue;
    const Exit* exit = observation.ExitOf(run.id);
    if (exit == nullptr) return std::nullopt;
    if (!JoinMessage(observation, run.id, container.exit.emplace(*exit)))
      result.obstacle = Obstacle::kMessageUnread;
    AddPrevious(observation, previous[spec.name], container);
  }
  const std::optional<Phase> phase = PhaseOf(result.containers);
  if (!phase) return std::nullopt;
  result.past_deadline =
      api.deadline &&
      std::ranges::any_of(result.containers, std::bind_front(RanPast, *api.deadline));
  result.phase = result.past_deadline ? Phase::kFailed : *phase;
  if (result.past_deadline && !api.has_start_time) result.obstacle = Obstacle::kStartUnknown;
  if (api.has_claims) result.obstacle = Obstacle::kResourceClaims;
  if (const auto ips = observation.pod_ips.find(api.uid); ips != observation.pod_ips.end())
    result.ips = ips->second;
  return result;
}

std::optional<PodResult> SettledResult(const Observation& observation, const PodIndex& index,
                                       Index pod) {
  std::optional<PodResult> result = FinalResult(observation, index, pod);
  return result && result->obstacle == Obstacle::kNoObstacle ? result : std::nullopt;
}

}  // namespace guard
