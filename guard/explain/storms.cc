#include "guard/explain/storms.h"

#include <fmt/core.h>

#include "base/text.h"
#include "guard/explain/workload.h"

namespace guard {
namespace {

std::string RateOf(const Storm& storm) {
  const double rate = storm.pods_per_second;
  return rate >= 1 ? fmt::format("{:.0f} a second", rate)
                   : fmt::format("{:.0f} a minute", std::max(1.0, 60 * rate));
}

std::string_view WhatToChange(const Rejection& rejection) {
  const std::string& reason = rejection.reason;
  if (reason.starts_with("OutOf")) {
    return "Its pods ask for more than the node has free. Lower their requests. If its template "
           "sets nodeName, use a nodeSelector instead, so that the scheduler checks for room.";
  }
  if (reason == "Evicted") {
    return "The node is short of disk, memory or process ids, and its pods are still sent there. "
           "Remove nodeName, or the toleration for that pressure, from its template.";
  }
  if (reason.starts_with("Node") || reason == "TaintToleration" || reason == "PodOSNotSupported") {
    return "Its pods do not fit this node's labels, taints, ports or system. Remove nodeName from "
           "its template, or correct its nodeSelector, affinity, tolerations or hostPort.";
  }
  if (reason == "SysctlForbidden")
    return "Remove that sysctl from its template, or add it to the kubelet's allowedUnsafeSysctls.";
  if (reason == "AppArmor")
    return "Load that AppArmor profile on the node, or remove it from the template.";
  if (reason.ends_with("Error")) {
    return "The kubelet cannot give its pods the devices, CPUs or memory that they ask for. Check "
           "the node's device plugins and its topology and CPU policies, or change the requests.";
  }
  return "Change its template so that the kubelet accepts the pods, or keep them off this node.";
}

}  // namespace

void StormTally::Add(std::string_view pod_namespace, std::string_view pod, const Owner& owner,
                     const Rejection& rejection, base::Time created_at) {
  Owner named = owner;
  const std::string_view name = owner.kind.empty() ? pod : owner.name;
  const std::string_view part =
      owner.only_replaces || owner.kind == "CronJob" ? name : StablePart(name);
  auto& [storm, created] = by_owner_[{std::string(pod_namespace), named.kind, std::string(part)}];
  if (part != owner.name) named.name = NamePattern(name, part);
  created.push_back(created_at);
  if (created_at < storm.newest) return;
  storm = {.pod_namespace = std::string(pod_namespace),
           .owner = std::move(named),
           .rejection = rejection,
           .newest = created_at};
}

std::vector<Storm> StormTally::Storms(base::Time now) const {
  // A controller that backs off, or a rollout that goes wrong once, leaves fewer.
  constexpr std::uint64_t kLeastPods = 10;
  constexpr std::chrono::minutes kLately{5};
  constexpr std::chrono::minutes kOverAfter{2};
  constexpr std::size_t kMostStorms = 5;
  std::vector<Storm> storms;
  for (const auto& [owner, rejected] : by_owner_) {
    if (rejected.created.size() < kLeastPods) continue;
    Storm& storm = storms.emplace_back(rejected.storm);
    storm.pods = rejected.created.size();
    std::uint64_t lately = 0;
    base::Time first = storm.newest;
    for (const base::Time each : rejected.created) {
      if (each < storm.newest - kLately) continue;
      ++lately;
      first = std::min(first, each);
    }
    // The API's times are whole seconds.
    const double span =
        lately < kLeastPods ? base::Seconds(kLately) : base::Seconds(storm.newest - first) + 1;
    storm.pods_per_second = static_cast<double>(lately) / span;
    const auto recent = [&](base::Time each) { return each > now - kLately; };
    storm.goes_on =
        storm.newest > now - kOverAfter &&
        std::cmp_greater_equal(std::ranges::count_if(rejected.created, recent), kLeastPods);
  }
  std::ranges::stable_sort(storms, std::greater(),
                           [](const Storm& each) { return std::pair(each.goes_on, each.pods); });
  storms.resize(std::min(storms.size(), kMostStorms));
  return storms;
}

std::vector<Storm> FindStorms(std::span<const ApiPod* const> terminated, base::Time now) {
  StormTally tally;
  for (const ApiPod* pod : terminated) {
    if (pod->rejection)
      tally.Add(pod->pod_namespace, pod->name, pod->owner, *pod->rejection, pod->created_at);
  }
  return tally.Storms(now);
}

std::string WorkloadName(const Storm& storm) {
  return fmt::format("{} {}/{}", storm.owner.kind.empty() ? "pods" : storm.owner.kind,
                     storm.pod_namespace, storm.owner.name);
}

std::string Sentence(const Storm& storm, base::Time now) {
  std::string_view message = base::Trim(storm.rejection.message);
  base::Consume(message, "Pod was rejected: ");
  if (message.ends_with('.')) message.remove_suffix(1);
  return fmt::format("The kubelet has rejected {} of {}, {}, the last {}. Its reason is {}{}{}.",
                     base::Count(storm.pods, "pod"), WorkloadName(storm), RateOf(storm),
                     base::HumanAge(std::min(storm.newest, now), now), storm.rejection.reason,
                     message.empty() ? "" : ": ", message);
}

std::string Remedy(const Storm& storm) {
  const std::string& kind = storm.owner.kind;
  std::string remedy(WhatToChange(storm.rejection));
  if (storm.goes_on && storm.owner.only_replaces && kind != "DaemonSet") {
    remedy += fmt::format(
        " If it goes on, this stops it, and also its pods that run: kubectl scale -n {} {} {} "
        "--replicas=0",
        base::ShellWord(storm.pod_namespace), base::Lower(kind), base::ShellWord(storm.owner.name));
  }
  return remedy;
}

}  // namespace guard
