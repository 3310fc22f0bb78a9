#include "guard/plan/eviction.h"

#include <algorithm>

#include "guard/rules/replies.h"

namespace guard {
namespace {

// What the replies, and each pod, would weigh with everything removable gone.
class Remains {
 public:
  explicit Remains(const Analysis& node)
      : node_(node),
        replies_(node.seen, /*known_items_only=*/true),
        of_pod_(node.index.pods.size()) {
    ForEachList(node.seen.runtime, [&](ListKind list, const auto& items) {
      for (Index i = 0; i < items.size(); ++i) {
        if (Removable(node.verdicts[list][i].reason)) {
          replies_.Remove(list, i);
        } else if (const Index pod = node.index.pod_of[list][i]; pod != kNone) {
          of_pod_[pod][list] += items[i].bytes;
        }
      }
    });
  }

  [[nodiscard]] const Sizes& total() const { return replies_.sizes(); }
  [[nodiscard]] const Sizes& of_pod(Index pod) const { return of_pod_[pod]; }
  void Remove(Index pod) { Apply(pod, &Replies::Remove); }
  void Restore(Index pod) { Apply(pod, &Replies::Restore); }

  // The dead items that a run which is limited to one namespace leaves alone.
  void RestoreUncovered(const Policy& policy) {
    ForEachList(node_.seen.runtime, [&](ListKind list, const auto& items) {
      for (Index i = 0; i < items.size(); ++i) {
        if (Removable(node_.verdicts[list][i].reason) && !policy.Covers(items[i].pod_namespace))
          replies_.Restore(list, i);
      }
    });
  }

 private:
  void Apply(Index pod, void (Replies::*change)(ListKind, Index)) {
    for (const ListKind list : kLists) {
      for (const Index i : node_.index.of_pod[list][pod]) {
        if (!Removable(node_.verdicts[list][i].reason)) (replies_.*change)(list, i);
      }
    }
  }

  const Analysis& node_;
  Replies replies_;
  std::vector<Sizes> of_pod_;
};

bool Protected(const PodIndex& index, Index pod, const Policy& policy) {
  const std::string_view pod_namespace = index.namespaces[index.pods[pod].pod_namespace].name;
  if (!index.pods[pod].from_api || index.of_pod.sandboxes[pod].empty() ||
      policy.Protects(pod_namespace) || !policy.Covers(pod_namespace)) {
    return true;
  }
  // Its sandbox would take another's container with it.
  return std::ranges::any_of(index.of_pod.sandboxes[pod], [&](Index sandbox) {
    return std::ranges::any_of(index.containers_of_sandbox[sandbox],
                               [&](Index i) { return index.pod_of.containers[i] != pod; });
  });
}

// With --restart-kubelet, a pod whose work is over has a way out that does not run it again.
bool StillRuns(const Observation& observation, const PodIndex& index, Index pod) {
  const Pod& it = index.pods[pod];
  if (!it.running || it.api == nullptr) return it.running;
  return std::ranges::any_of(index.of_pod.containers[pod], [&](Index i) {
    const cri::Container& each = observation.runtime.containers.items[i];
    const auto spec = std::ranges::find(it.api->containers, each.name, &ContainerSpec::name);
    return each.state == cri::ContainerState::kRunning &&
           (spec == it.api->containers.end() || spec->role != ContainerSpec::Role::kSidecar);
  });
}

// A kubelet that regains sight may start a deleted pod once more, so those go first. Any tenant can
// claim a system-critical priority, so it only defers a pod.
int Rank(const Pod& pod) {
  if (pod.api == nullptr || pod.api->deleting) return 0;
  return pod.api->critical ? 2 : 1;
}

// Where a critical pod has to go after all, those chosen in its place may no longer be needed.
// Nor may a deleted pod, where only the largest batch counts.
void DropUnneeded(std::vector<Index>& chosen, const Analysis& node, Remains& remains) {
  const bool batched = node.seen.kubelet_lists == KubeletLists::kStreaming;
  for (std::size_t i = chosen.size(); i-- > 0;) {
    if (!batched && Rank(node.index.pods[chosen[i]]) == 0) continue;
    remains.Restore(chosen[i]);
    if (LevelOf(remains.total(), node.marks) == Level::kOk) {
      chosen.erase(chosen.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      remains.Remove(chosen[i]);
    }
  }
}

std::vector<Index> ChoosePods(const Analysis& node, const Policy& policy, Remains& remains) {
  const PodIndex& index = node.index;
  std::vector<Index> chosen;
  for (const ListKind list : kLists) {
    std::vector<Index> candidates;
    for (Index pod = 0; pod < index.pods.size(); ++pod) {
      if (remains.of_pod(pod)[list] > kLightPodBytes && !Protected(index, pod, policy) &&
          (!policy.restart_kubelet || StillRuns(node.seen, index, pod))) {
        candidates.push_back(pod);
      }
    }
    std::ranges::sort(candidates, std::greater(), [&](Index i) {
      const Pod& pod = index.pods[i];
      return std::tuple(-Rank(pod), remains.of_pod(i)[list], pod.created_at, pod.uid);
    });
    for (const Index pod : candidates) {
      if (remains.total()[list] < node.marks.high) break;
      if (std::ranges::count(chosen, pod) > 0) continue;
      chosen.push_back(pod);
      remains.Remove(pod);
    }
  }
  // Nobody is ended for a kubelet that would stay blind all the same.
  if (LevelOf(remains.total(), node.marks) == Level::kOver) return {};
  DropUnneeded(chosen, node, remains);
  remains.RestoreUncovered(policy);
  if (LevelOf(remains.total(), node.marks) == Level::kOver) return {};
  return chosen;
}

}  // namespace

Evictions PlanEvictions(const Analysis& node, const Policy& policy, const State& state) {
  if (!policy.evict || !node.surely_blind()) return {};
  Remains remains(node);
  if (LevelOf(remains.total(), node.marks) != Level::kOver) return {};
  if (!node.seen.api.fresh) return {.awaits_list = true};
  Evictions evictions;
  std::size_t count = state.evictions.evicted.size();
  for (const Index pod : ChoosePods(node, policy, remains)) {
    const std::string_view uid = node.index.pods[pod].uid;
    const bool capped = !state.evictions.evicted.contains(uid) && ++count > policy.max_evictions;
    if (capped) ++evictions.over_cap;
    // No other pod is ended in the place of one that could not be.
    if (!capped && state.retries.Waiting(uid) == nullptr) evictions.pods.push_back(pod);
  }
  return evictions;
}

}  // namespace guard
