#include "guard/plan/terminated.h"

#include <algorithm>

#include "guard/plan/fair_order.h"
#include "guard/plan/sparing.h"

namespace guard {
namespace {

// A pod that is not due keeps its place in its namespace's count. Were it passed over, a young
// storm would cost the quiet namespaces their pods.
std::uint8_t Rank(const ApiPod& pod, bool due) {
  constexpr int kWaiting = 2;
  constexpr int kKept = 4;
  return static_cast<std::uint8_t>((pod.keep ? kKept : 0) + (due ? 0 : kWaiting) +
                                   (pod.cause == "Evicted" ? 0 : 1));
}

}  // namespace

std::optional<Terminated> FindTerminated(const ApiView& api, const Policy& policy) {
  const auto threshold =
      policy.terminated_threshold ? policy.terminated_threshold : api.node.pod_capacity;
  if (!threshold) return std::nullopt;
  Terminated terminated{.threshold = *threshold};
  for (const auto& [uid, pod] : *api.pods) {
    if (pod.finished() && !pod.deleting) terminated.pods.push_back(&pod);
    if (pod.finished() && pod.deleting && !pod.finalizer.empty())
      terminated.held_by_finalizer.push_back(&pod);
  }
  return terminated;
}

std::vector<Surplus> ChooseSurplus(Terminated terminated, const PodIndex& index,
                                   const Policy& policy, base::Time now) {
  if (!terminated.over()) return {};
  // The API's times are whole seconds. Names settle ties, so that every cycle picks the same pods.
  std::ranges::sort(terminated.pods, {},
                    [](const ApiPod* pod) { return std::tie(pod->pod_namespace, pod->name); });
  TextSet<std::string_view> running;
  for (const Pod& pod : index.pods) {
    if (pod.running || pod.state_unknown) running.insert(pod.uid);
  }
  const auto due = [&](const ApiPod& pod) {
    return pod.age_start() <= now - std::max(policy.terminated_min_age, GraceOf(pod, policy)) &&
           !running.contains(pod.uid);
  };
  TextMap<std::string_view, Index> namespaces;
  std::vector<std::uint64_t> counts(terminated.pods.size());
  std::vector<Candidate> candidates;
  for (Index i = 0; i < terminated.pods.size(); ++i) {
    const ApiPod& pod = *terminated.pods[i];
    const Index owner = namespaces.try_emplace(pod.pod_namespace, namespaces.size()).first->second;
    ++counts[owner];
    if (!pod.mirror)
      candidates.push_back({owner, Rank(pod, due(pod)), pod.age_start(), pod.created_at, i});
  }
  std::vector<Surplus> surplus;
  std::sort(candidates.begin(), candidates.end());
  InFairOrder(
      candidates, [&](Index owner) { return counts[owner]; },
      [&](const Candidate& each) {
        const ApiPod& pod = *terminated.pods[each.item];
        surplus.push_back({&pod, due(pod)});
        --counts[namespaces.at(pod.pod_namespace)];
        return terminated.pods.size() - surplus.size() > terminated.threshold;
      });
  return surplus;
}

Deletions PlanDeletions(const Analysis& node, const Terminated& terminated, const Policy& policy,
                        const State& state) {
  constexpr std::chrono::seconds kLifeOfList{30};
  if (policy.terminated != TerminatedMode::kDelete) return {};
  const Observation& seen = node.seen;
  const DeletionState& before = state.deletions;
  Deletions deletions{.confirmed_until =
                          seen.api.fresh ? seen.ended_at + kLifeOfList : before.confirmed_until};
  for (const auto& [pod, due] : ChooseSurplus(terminated, node.index, policy, seen.machine.now)) {
    if (!due || !policy.Covers(pod->pod_namespace) || state.retries.Waiting(pod->uid) != nullptr)
      continue;
    // A watch that has fallen silent would choose the wrong pods, or too many.
    const bool confirmed = seen.api.fresh || (seen.ended_at < before.confirmed_until &&
                                              before.confirmed.contains(pod->uid));
    if (confirmed) deletions.pods.push_back(pod);
    deletions.awaits_list = deletions.awaits_list || !confirmed;
  }
  return deletions;
}

}  // namespace guard
