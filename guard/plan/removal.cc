#include "guard/plan/removal.h"

#include <fmt/core.h>

namespace guard {

std::string_view Name(Kind kind) {
  if (kind == Kind::kPod) return "pod";
  return kind == Kind::kContainer ? "container" : "sandbox";
}

Removal EvictionOf(const Plan& plan, Index pod) {
  const Pod& evicted = plan.index.pods[pod];
  return {.kind = Kind::kPod,
          .id = std::string(evicted.uid),
          .pod_namespace = std::string(plan.index.namespaces[evicted.pod_namespace].name),
          .pod = std::string(evicted.name),
          .reason = Reason::kEvicted,
          .pod_uid = std::string(evicted.uid),
          .created_at = evicted.created_at};
}

Removal DeletionOf(const ApiPod& pod) {
  return {.kind = Kind::kPod,
          .id = pod.uid,
          .pod_namespace = pod.pod_namespace,
          .pod = pod.name,
          .reason = Reason::kTerminated,
          .pod_uid = pod.uid,
          .created_at = pod.created_at,
          .finished_at = pod.finished_at.value_or(base::Time())};
}

Failure FailureOf(std::string_view operation, const Removal& item, std::string_view why) {
  return {operation,
          fmt::format("cannot {} {} {} of {}/{}: {}", operation, Name(item.kind), item.id,
                      item.pod_namespace, item.pod, why),
          item.id, std::string(why)};
}

std::vector<Removal> PlannedRemovals(const Plan& plan) {
  std::vector<Removal> removals;
  const auto add_container = [&](Index i) {
    removals.push_back(
        RemovalOf(plan.seen.runtime.containers.items[i], plan.verdicts.containers[i].reason));
  };
  for (const Step& step : plan.steps) {
    if (step.list == ListKind::kContainers) {
      add_container(step.item);
      continue;
    }
    for (const Index i : plan.index.containers_of_sandbox[step.item]) {
      if (!plan.own_step[i]) add_container(i);
    }
    removals.push_back(RemovalOf(plan.seen.runtime.sandboxes.items[step.item],
                                 plan.verdicts.sandboxes[step.item].reason));
  }
  for (const Index pod : plan.evictions.pods) {
    removals.push_back(EvictionOf(plan, pod));
    ForEachList(plan.seen.runtime, [&](ListKind list, const auto& items) {
      for (const Index i : plan.index.of_pod[list][pod]) {
        if (plan.Evicts(list, i)) removals.push_back(RemovalOf(items[i], Reason::kEvicted));
      }
    });
  }
  for (const ApiPod* pod : plan.deletions.pods) removals.push_back(DeletionOf(*pod));
  return removals;
}

}  // namespace guard
