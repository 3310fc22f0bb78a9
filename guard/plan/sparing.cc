#include "guard/plan/sparing.h"

#include <algorithm>

namespace guard {

base::Duration GraceOf(const ApiPod& pod, const Policy& policy) {
  if (!pod.finished()) return {};
  return pod.phase == Phase::kFailed ? policy.keep_failed : policy.keep_succeeded;
}

PerList<std::vector<std::string>> ProtectedLargestHolders(const PodIndex& index,
                                                          const Policy& policy) {
  PerList<std::vector<std::string>> largest;
  for (const ListKind list : kLists) {
    std::uint64_t most = 0;
    for (const Namespace& each : index.namespaces) most = std::max(most, each.bytes[list]);
    for (const Namespace& each : index.namespaces) {
      if (each.bytes[list] == most && policy.Protects(each.name))
        largest[list].emplace_back(each.name);
    }
  }
  return largest;
}

Sparing::Sparing(const Plan& plan, const Policy& policy) : plan_(plan), policy_(policy) {
  ForEachList(plan.seen.runtime, [&](ListKind list, const auto& items) {
    if (!plan.pressed[list] || policy.all) return;
    std::uint64_t staying = 0;
    for (Index i = 0; i < items.size(); ++i)
      staying += MayGo(plan.verdicts[list][i].reason) ? 0 : items[i].bytes;
    if (staying > plan.marks.low) least_grace_[list] = kGraceOnAFullNode;
  });
  const std::vector<Namespace>& namespaces = plan.index.namespaces;
  protected_.containers = protected_.sandboxes = std::vector<bool>(namespaces.size());
  // `--all` and `--namespace` say more about this run than a default does.
  if (policy.protected_by_default && (policy.all || !policy.only_namespace.empty())) return;
  for (Index i = 0; i < namespaces.size(); ++i) {
    if (!policy.Protects(namespaces[i].name)) continue;
    for (const ListKind list : kLists)
      protected_[list][i] = std::ranges::count(plan.largest_holders[list], namespaces[i].name) == 0;
    // A sandbox takes its containers with it, and only its own list's pressure is a reason for
    // that.
    if (protected_.containers[i] && !plan.pressed.sandboxes) protected_.sandboxes[i] = true;
  }
}

base::Time Sparing::Until(Step step, base::Duration least_grace) const {
  const auto after = [&](base::Time since, base::Duration grace) {
    grace = std::max(grace, least_grace);
    return grace > base::Duration() ? since + grace : base::Time();
  };
  const Pod& pod = plan_.PodOf(step);
  if (pod.api != nullptr)
    return pod.api->finished() ? after(pod.api->age_start(), GraceOf(*pod.api, policy_))
                               : base::Time();
  // Nobody knows how such a pod ended.
  return plan_.verdicts[step.list][step.item].reason == Reason::kAssumedFinished
             ? after(pod.last_created_at, std::max(policy_.keep_failed, policy_.keep_succeeded))
             : base::Time();
}

}  // namespace guard
