#include "guard/core/eviction.h"

#include <algorithm>

namespace guard {
namespace {

// What the lists, and each pod, would weigh with everything removable gone.
struct Remains {
  Sizes total;
  std::vector<Sizes> of_pod;
};

Remains RemainsOf(const Observation& observation, const Facts& facts, const Verdicts& verdicts) {
  Remains remains{.total = {}, .of_pod = std::vector<Sizes>(facts.pods.size())};
  const auto add = [&](ListKind list, const auto& items, const std::vector<Verdict>& judged,
                       const std::vector<Index>& pod_of) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (Removable(judged[i].reason)) continue;
      remains.total[list] += items[i].bytes;
      if (pod_of[i] != kNone) remains.of_pod[pod_of[i]][list] += items[i].bytes;
    }
  };
  add(ListKind::kContainers, observation.runtime.containers.items, verdicts.containers,
      facts.pod_of_container);
  add(ListKind::kSandboxes, observation.runtime.sandboxes.items, verdicts.sandboxes,
      facts.pod_of_sandbox);
  return remains;
}

bool Protected(const Facts& facts, Index pod, const Policy& policy) {
  const std::string_view pod_namespace = facts.namespaces[facts.pods[pod].pod_namespace].name;
  if (!facts.pods[pod].from_api || std::ranges::find(policy.protected_namespaces, pod_namespace) !=
                                       policy.protected_namespaces.end()) {
    return true;
  }
  // Its sandbox would take another's container with it.
  return std::ranges::any_of(facts.sandboxes_of_pod[pod], [&](Index sandbox) {
    return std::ranges::any_of(facts.containers_of_sandbox[sandbox],
                               [&](Index i) { return facts.pod_of_container[i] != pod; });
  });
}

// A kubelet that regains sight may start a deleted pod once more, so those go first. Any tenant can
// claim a system-critical priority, so it only defers a pod.
int Rank(const Pod& pod) {
  if (pod.api == nullptr || pod.api->deleting) return 0;
  return pod.api->critical ? 2 : 1;
}

// Where a critical pod has to go after all, those chosen in its place may no longer be needed.
void Reprieve(std::vector<Index>& chosen, const Facts& facts, const Marks& marks,
              Remains& remains) {
  for (std::size_t i = chosen.size(); i-- > 0;) {
    const Sizes& held = remains.of_pod[chosen[i]];
    const Sizes with{remains.total.containers + held.containers,
                     remains.total.sandboxes + held.sandboxes};
    if (Rank(facts.pods[chosen[i]]) == 0 || LevelOf(with, marks) != Level::kOk) continue;
    remains.total = with;
    chosen.erase(chosen.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace

Evictions ChooseEvictions(const Observation& observation, const Facts& facts,
                          const Verdicts& verdicts, const Policy& policy) {
  if (!policy.evict || !observation.complete() || !verdicts.api_doubt.empty()) return {};
  const Marks marks = MarksFor(observation.limit_bytes, policy);
  Remains remains = RemainsOf(observation, facts, verdicts);
  if (LevelOf(remains.total, marks) != Level::kOver) return {};
  if (!observation.api.fresh) return {.pods = {}, .awaits_fresh_list = true};

  Evictions evictions;
  for (const ListKind list : kLists) {
    std::vector<Index> candidates;
    for (Index pod = 0; pod < facts.pods.size(); ++pod) {
      if (remains.of_pod[pod][list] > kLightPodBytes && !Protected(facts, pod, policy)) {
        candidates.push_back(pod);
      }
    }
    std::ranges::sort(candidates, std::greater(), [&](Index i) {
      const Pod& pod = facts.pods[i];
      return std::tuple(-Rank(pod), remains.of_pod[i][list], pod.created_at, pod.uid);
    });
    for (const Index pod : candidates) {
      if (remains.total[list] < marks.high) break;
      if (std::ranges::count(evictions.pods, pod) > 0) continue;
      evictions.pods.push_back(pod);
      for (const ListKind each : kLists) remains.total[each] -= remains.of_pod[pod][each];
    }
  }
  // Nobody is ended for a kubelet that would stay blind all the same.
  if (LevelOf(remains.total, marks) == Level::kOver) return {};
  Reprieve(evictions.pods, facts, marks, remains);
  return evictions;
}

}  // namespace guard
