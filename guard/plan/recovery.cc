#include "guard/plan/recovery.h"

#include <algorithm>

#include "guard/plan/stuck.h"
#include "guard/rules/replies.h"

namespace guard {
namespace {

class RecoveryPlanner {
 public:
  RecoveryPlanner(const Observation& observation, const PodIndex& index, const Verdicts& verdicts,
                  const Policy& policy, const Carryover& carryover)
      : observation_(observation),
        index_(index),
        carryover_(carryover),
        policy_(policy),
        marks_(WatermarksFor(observation.limit_bytes, policy)),
        left_(observation, /*known_items_only=*/true),
        kept_(index.pods.size()) {
    ForEachList(observation.runtime, [&](ListKind list, const auto& items) {
      freeable_[list].resize(items.size());
      for (Index i = 0; i < items.size(); ++i) {
        const bool removable = Removable(verdicts[list][i].reason);
        if (removable && HeldBy(observation, index, verdicts, carryover, list, i) == nullptr) {
          left_.Remove(list, i);
          if (!policy.Covers(items[i].pod_namespace)) uncovered_.emplace_back(list, i);
        }
        const Index pod = index.pod_of[list][i];
        // No restart frees an item in the unknown state, or a sandbox that holds one.
        const bool unknown =
            items[i].state == decltype(items[i].state)::kUnknown ||
            (list == ListKind::kSandboxes && pod != kNone && index.pods[pod].state_unknown);
        const bool holds_foreign =
            list == ListKind::kSandboxes &&
            std::ranges::any_of(index.containers_of_sandbox[i],
                                [&](Index held) { return index.pod_of.containers[held] == kNone; });
        if (removable || pod == kNone || unknown || holds_foreign || !Covered(pod)) continue;
        kept_[pod][list] += items[i].bytes;
        freeable_[list][i] = true;
      }
    });
  }

  // Each kind of pod is taken only if those before it leave a list over the limit.
  Recovery Run() {
    if (!Over()) return {};
    const Sizes before = left_.sizes();
    auto with_sidecars = AddEnded();
    if (Over()) AddWithSidecars(std::move(with_sidecars));
    if (left_.sizes().sandboxes > marks_.limit) AddUnstarted();
    // A pod's age runs from its report, so in this order they also go as a dry run has said.
    std::ranges::sort(recovery_.settled, {},
                      [&](const auto& each) { return index_.pods[each.first].created_at; });
    const bool helps = std::ranges::any_of(kLists, [&](ListKind list) {
      return before[list] > marks_.limit && left_.sizes()[list] < before[list];
    });
    // A run that is limited to one namespace restarts no kubelet that it would leave blind.
    for (const auto& [list, item] : uncovered_) left_.Restore(list, item);
    if (!policy_.only_namespace.empty() && Over() && carryover_.recovery.restarts == 0) return {};
    // True results are worth a restart by themselves: they keep Jobs from running again. But
    // the daemon must not spend its one recovery before enough of a burst has ended.
    const bool worth_it =
        !Over() || policy_.evict ||
        (!recovery_.settled.empty() && (!policy_.unattended || carryover_.recovery.restarts > 0));
    return helps && worth_it ? std::move(recovery_) : Recovery();
  }

 private:
  [[nodiscard]] bool Over() const { return LevelOf(left_.sizes(), marks_) == Level::kOver; }

  [[nodiscard]] bool Covered(Index pod) const {
    return policy_.Covers(index_.namespaces[index_.pods[pod].pod_namespace].name);
  }

  Index Free(Index pod) {
    for (const ListKind list : kLists) {
      for (const Index i : index_.of_pod[list][pod]) {
        if (freeable_[list][i]) left_.Remove(list, i);
      }
    }
    return pod;
  }

  // Returns the settled pods in which something still runs.
  std::vector<std::pair<Index, PodResult>> AddEnded() {
    std::vector<std::pair<Index, PodResult>> with_sidecars;
    for (Index i = 0; i < index_.pods.size(); ++i) {
      const Pod& pod = index_.pods[i];
      if (!pod.from_api || Total(kept_[i]) == 0) continue;
      if (pod.api == nullptr || pod.api->finished()) {
        if (!pod.running && !carryover_.ended_for_kubelet.contains(pod.uid))
          recovery_.ended.push_back(Free(i));
      } else if (auto result = SettledResult(observation_, index_, i); result && pod.running) {
        with_sidecars.emplace_back(i, *std::move(result));
      } else if (result) {
        recovery_.settled.emplace_back(Free(i), *std::move(result));
      }
    }
    return with_sidecars;
  }

  void AddWithSidecars(std::vector<std::pair<Index, PodResult>> pods) {
    for (auto& [pod, result] : pods) {
      const std::size_t before = recovery_.sidecars.size();
      for (const Index i : index_.of_pod.containers[pod]) {
        const auto state = observation_.runtime.containers.items[i].state;
        if (state == cri::ContainerState::kRunning) recovery_.sidecars.push_back(i);
      }
      // Otherwise what runs in its sandbox is somebody else's.
      if (recovery_.sidecars.size() > before)
        recovery_.settled.emplace_back(Free(pod), std::move(result));
    }
  }

  // The kubelet makes these sandboxes again, so no more go than the low watermark needs.
  void AddUnstarted() {
    std::vector<Index> pods;
    for (Index i = 0; i < index_.pods.size(); ++i) {
      if (index_.pods[i].ready && Unstarted(index_, i) && Covered(i)) pods.push_back(i);
    }
    std::ranges::sort(pods, std::greater(),
                      [&](Index i) { return std::pair(kept_[i].sandboxes, index_.pods[i].uid); });
    for (const Index pod : pods) {
      if (left_.sizes().sandboxes > marks_.low) recovery_.unstarted.push_back(Free(pod));
    }
  }

  const Observation& observation_;
  const PodIndex& index_;
  const Carryover& carryover_;
  const Policy& policy_;
  Watermarks marks_;
  Replies left_;                         // With everything gone that can go so far.
  std::vector<Sizes> kept_;              // What each pod holds that a recovery could free.
  PerList<std::vector<bool>> freeable_;  // The items that those bytes are of.
  std::vector<std::pair<ListKind, Index>> uncovered_;  // Removable, but not by this run.
  Recovery recovery_;
};

Recovery::Action NextAction(const Observation& observation, const Recovery& recovery,
                            const RecoveryProgress& progress) {
  using enum Recovery::Action;
  if (progress.restarts == 0) return kRestart;
  const bool unstarted = !recovery.unstarted.empty() && !progress.unstarted_stopped;
  // If no item has come or gone since the restart, the new kubelet cannot have had a list.
  const bool never_saw = Fingerprint(observation.runtime) == progress.fingerprint;
  if (progress.restarts == 1) {
    const bool may_report = progress.reports < RecoveryProgress::kMostReports;
    const bool reportable = !recovery.settled.empty();
    if (!recovery.sidecars.empty() && !progress.sidecars_stopped && may_report)
      return kStopSidecars;
    if (reportable && may_report) return kWriteStatuses;
    if (!recovery.ended.empty() || (unstarted && !never_saw)) return kRestart;
  }
  return unstarted && never_saw ? kStopUnstarted : kNothing;
}

}  // namespace

Recovery PlanRecovery(const Observation& observation, const PodIndex& index,
                      const Verdicts& verdicts, const Policy& policy, const Carryover& carryover) {
  if (!policy.restart_kubelet || !observation.blind() || !observation.complete() ||
      !verdicts.api_untrusted_reason.empty() || !verdicts.evidence_of_sight.empty()) {
    return {};
  }
  Recovery recovery = RecoveryPlanner(observation, index, verdicts, policy, carryover).Run();
  if (recovery.empty() || !carryover.recovery.allowed) return recovery;
  recovery.awaits_fresh_list = !observation.api.fresh;
  if (observation.api.fresh) recovery.next = NextAction(observation, recovery, carryover.recovery);
  return recovery;
}

std::pair<Observation, Carryover> AfterRecovery(Observation observation, const PodIndex& index,
                                                const Recovery& recovery, Carryover carryover) {
  ApiPods pods = *observation.api.pods;
  for (const Index pod : recovery.ended) carryover.ended_for_kubelet.emplace(index.pods[pod].uid);
  for (const auto& [pod, result] : recovery.settled) {
    pods.at(result.uid).phase = result.phase;
    pods.at(result.uid).finished_at = observation.machine.now;
    carryover.ended_for_kubelet.insert(result.uid);
  }
  for (const Index i : recovery.sidecars) {
    observation.runtime.containers.items[i].state = cri::ContainerState::kExited;
  }
  for (const Index pod : recovery.unstarted) {
    for (const Index i : index.of_pod.sandboxes[pod]) {
      observation.runtime.sandboxes.items[i].state = cri::SandboxState::kNotReady;
    }
  }
  observation.api.pods = std::make_shared<const ApiPods>(std::move(pods));
  carryover.recovery = {.allowed = false};
  return {std::move(observation), std::move(carryover)};
}

std::uint64_t Fingerprint(const cri::Snapshot& snapshot) {
  std::uint64_t sum = 0;
  ForEachList(snapshot, [&](ListKind, const auto& items) {
    for (const auto& item : items) sum += TextHash()(item.id);
  });
  return sum;
}

}  // namespace guard
