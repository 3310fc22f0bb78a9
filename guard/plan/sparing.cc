#include "guard/plan/sparing.h"

#include <algorithm>

namespace guard {

base::Duration GraceOf(const ApiPod& pod, const Policy& policy) {
  if (!pod.finished()) return {};
  return pod.phase == Phase::kFailed ? policy.keep_failed : policy.keep_succeeded;
}

Sparing::Sparing(const Observation& observation, const PodIndex& index, const Policy& policy)
    : observation_(observation), index_(index), policy_(policy) {
  // `--all` and `--namespace` say more about this run than a default does.
  const bool protects =
      !policy.protected_by_default || (!policy.all && policy.only_namespace.empty());
  for (const ListKind list : kLists) {
    protected_[list].resize(index.namespaces.size());
    std::uint64_t most = 0;
    for (const Namespace& each : index.namespaces) most = std::max(most, each.bytes[list]);
    for (Index i = 0; protects && i < index.namespaces.size(); ++i) {
      const Namespace& each = index.namespaces[i];
      protected_[list][i] = each.bytes[list] < most && policy.Protects(each.name);
    }
  }
}

bool Sparing::Spares(ListKind list, Index pod, bool assumed) const {
  return protected_[list][index_.pods[pod].pod_namespace] || Young(pod, assumed);
}

bool Sparing::Young(Index pod, bool assumed) const {
  const base::Duration longer = std::max(policy_.keep_failed, policy_.keep_succeeded);
  if (longer == base::Duration()) return false;
  const ApiPod* api = index_.pods[pod].api;
  const auto within = [&](base::Time since, base::Duration grace) {
    return grace > base::Duration() && observation_.machine.now - since < grace;
  };
  if (api != nullptr) return within(api->age_start(), GraceOf(*api, policy_));
  return assumed && within(index_.pods[pod].last_created_at, longer);
}

}  // namespace guard
