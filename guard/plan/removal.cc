#include "guard/plan/removal.h"

#include "base/text.h"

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

std::vector<Removal> PlannedRemovals(const Observation& observation, const Plan& plan) {
  std::vector<Removal> removals;
  const auto add_container = [&](Index i) {
    removals.push_back(
        RemovalOf(observation.runtime.containers.items[i], plan.verdicts.containers[i].reason));
  };
  for (const Step& step : plan.steps) {
    if (step.list == ListKind::kContainers) {
      add_container(step.item);
      continue;
    }
    for (const Index i : plan.index.containers_of_sandbox[step.item]) {
      if (!plan.own_step[i]) add_container(i);
    }
    removals.push_back(RemovalOf(observation.runtime.sandboxes.items[step.item],
                                 plan.verdicts.sandboxes[step.item].reason));
  }
  for (const Index pod : plan.evictions) {
    removals.push_back(EvictionOf(plan, pod));
    ForEachList(observation.runtime, [&](ListKind list, const auto& items) {
      for (const Index i : plan.index.of_pod[list][pod]) {
        if (plan.evicted[list][i]) removals.push_back(RemovalOf(items[i], Reason::kEvicted));
      }
    });
  }
  for (const ApiPod* pod : plan.deletions) removals.push_back(DeletionOf(*pod));
  return removals;
}

Tally Spared(const Observation& observation, const Plan& plan, const Policy& policy) {
  Tally spared;
  ForEachList(observation.runtime, [&](ListKind list, const auto& items) {
    for (std::size_t i = 0; i < items.size() && (plan.pressed[list] || policy.all); ++i) {
      if (plan.spared[list][i] && !plan.planned[list][i]) spared.Add(items[i].bytes);
    }
  });
  return spared;
}

std::string HeldBack(const Observation& observation, const Plan& plan) {
  const Tally held = ByReason(observation, plan)[Name(Reason::kUnverified)];
  if (held.items == 0 || (plan.level == Level::kOk && plan.verdicts.api_untrusted_reason.empty()))
    return "";
  std::string why = plan.verdicts.api_untrusted_reason;
  if (!observation.complete()) why = "a list could be read only in part";
  if (why.empty())
    why = "they are static pods, or the API server has not confirmed their deletion yet";
  return fmt::format("held back {} ({}) of stopped pods as unverified: {}",
                     base::Count(held.items, "item"), base::HumanSize(held.bytes), why);
}

}  // namespace guard
