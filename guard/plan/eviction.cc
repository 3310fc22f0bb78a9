#include "guard/plan/eviction.h"

#include <algorithm>

#include "guard/rules/replies.h"

namespace guard {
namespace {

// What the replies, and each pod, would weigh with everything removable gone.
class Remains {
 public:
  Remains(const Observation& observation, const PodIndex& index, const Verdicts& verdicts)
      : index_(index),
        verdicts_(verdicts),
        replies_(observation, /*known_items_only=*/true),
        of_pod_(index.pods.size()) {
    ForEachList(observation.runtime, [&](ListKind list, const auto& items) {
      for (Index i = 0; i < items.size(); ++i) {
        if (Removable(verdicts[list][i].reason)) {
          replies_.Remove(list, i);
        } else if (const Index pod = index.pod_of[list][i]; pod != kNone) {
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
  void RestoreUncovered(const Observation& observation, const Policy& policy) {
    ForEachList(observation.runtime, [&](ListKind list, const auto& items) {
      for (Index i = 0; i < items.size(); ++i) {
        if (Removable(verdicts_[list][i].reason) && !policy.Covers(items[i].pod_namespace))
          replies_.Restore(list, i);
      }
    });
  }

 private:
  void Apply(Index pod, void (Replies::*change)(ListKind, Index)) {
    for (const ListKind list : kLists) {
      for (const Index i : index_.of_pod[list][pod]) {
        if (!Removable(verdicts_[list][i].reason)) (replies_.*change)(list, i);
      }
    }
  }

  const PodIndex& index_;
  const Verdicts& verdicts_;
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
void DropUnneeded(std::vector<Index>& chosen, const PodIndex& index, const Watermarks& marks,
                  bool batched, Remains& remains) {
  for (std::size_t i = chosen.size(); i-- > 0;) {
    if (!batched && Rank(index.pods[chosen[i]]) == 0) continue;
    remains.Restore(chosen[i]);
    if (LevelOf(remains.total(), marks) == Level::kOk) {
      chosen.erase(chosen.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      remains.Remove(chosen[i]);
    }
  }
}

}  // namespace

Evictions ChooseEvictions(const Observation& observation, const PodIndex& index,
                          const Verdicts& verdicts, const Policy& policy) {
  if (!policy.evict || !observation.complete() || !verdicts.api_untrusted_reason.empty() ||
      !verdicts.evidence_of_sight.empty()) {
    return {};
  }
  const Watermarks marks = WatermarksFor(observation.limit_bytes, policy);
  Remains remains(observation, index, verdicts);
  if (LevelOf(remains.total(), marks) != Level::kOver) return {};
  if (!observation.api.fresh) return {.pods = {}, .awaits_fresh_list = true};

  Evictions evictions;
  for (const ListKind list : kLists) {
    std::vector<Index> candidates;
    for (Index pod = 0; pod < index.pods.size(); ++pod) {
      if (remains.of_pod(pod)[list] > kLightPodBytes && !Protected(index, pod, policy) &&
          (!policy.restart_kubelet || StillRuns(observation, index, pod))) {
        candidates.push_back(pod);
      }
    }
    std::ranges::sort(candidates, std::greater(), [&](Index i) {
      const Pod& pod = index.pods[i];
      return std::tuple(-Rank(pod), remains.of_pod(i)[list], pod.created_at, pod.uid);
    });
    for (const Index pod : candidates) {
      if (remains.total()[list] < marks.high) break;
      if (std::ranges::count(evictions.pods, pod) > 0) continue;
      evictions.pods.push_back(pod);
      remains.Remove(pod);
    }
  }
  // Nobody is ended for a kubelet that would stay blind all the same.
  if (LevelOf(remains.total(), marks) == Level::kOver) return {};
  DropUnneeded(evictions.pods, index, marks, observation.kubelet_lists == KubeletLists::kStreaming,
               remains);
  remains.RestoreUncovered(observation, policy);
  return LevelOf(remains.total(), marks) == Level::kOver ? Evictions() : evictions;
}

}  // namespace guard
