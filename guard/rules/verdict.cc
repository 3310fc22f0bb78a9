#include "guard/rules/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "guard/rules/kubelet_sight.h"

namespace guard {
namespace {

using cri::ContainerState;
using cri::SandboxState;

// With a wrong node name or another cluster's credentials, every pod would look gone.
std::string WhyApiIsUntrusted(const Observation& observation, const PodIndex& index) {
  const ApiView& api = observation.api;
  if (std::string doubt = api.WhyUntrusted(observation.machine.boot_id); !doubt.empty())
    return doubt;
  bool any_running = false;
  for (const Pod& pod : index.pods) {
    if (!pod.from_api || (!pod.ready && !pod.running)) continue;
    if (pod.api != nullptr) return "";
    any_running = true;
  }
  if (!any_running) return "";
  return fmt::format(
      "the API's list for node {} contains none of the pods that are running here. If they really "
      "are all deleted, reboot the node and prune again",
      api.node.name);
}

// For each item, whether the runtime lists its id twice, and so does not know which run that is.
template <typename Item>
std::vector<bool> ListedTwice(const std::vector<Item>& items) {
  std::vector<bool> twice(items.size());
  TextMap<std::string_view, Index> first(items.size());
  for (Index i = 0; i < items.size(); ++i) {
    const auto [entry, added] = first.try_emplace(items[i].id, i);
    if (!added) twice[i] = twice[entry->second] = true;
  }
  return twice;
}

// Calls `superseded(item, newer)` for each of `runs` that another exceeds in both attempt and
// creation time. The newer one is never superseded itself.
template <typename Item, typename Callback>
void FindSuperseded(std::span<const Index> runs, const std::vector<Item>& items,
                    const std::vector<bool>& listed_twice, const Retries& retries,
                    const Callback& superseded) {
  if (runs.size() < 2) return;
  std::vector<Index> series(runs.begin(), runs.end());
  std::erase_if(series, [&](Index i) { return listed_twice[i]; });
  std::ranges::sort(series, std::greater(), [&](Index i) { return items[i].attempt; });
  Index latest = kNone;  // Of those seen so far.
  Index newer = kNone;   // The latest of those with a higher attempt.
  for (std::size_t i = 0; i < series.size(); ++i) {
    const Item& item = items[series[i]];
    if (i > 0 && items[series[i - 1]].attempt != item.attempt) newer = latest;
    // cri-dockerd gives whole seconds, so there two runs of the same second are both kept.
    if (newer != kNone && items[newer].created_at > item.created_at) {
      superseded(series[i], newer);
    }
    // One whose record is half gone is no evidence, and must not hold up all the older ones.
    if (retries.Waiting(item.id) != nullptr) continue;
    if (latest == kNone || item.created_at > items[latest].created_at) latest = series[i];
  }
}

class Classifier {
 public:
  Classifier(const Observation& observation, const PodIndex& index, const Policy& policy,
             const State& state)
      : observation_(observation),
        index_(index),
        policy_(policy),
        state_(state),
        containers_(observation.runtime.containers.items),
        sandboxes_(observation.runtime.sandboxes.items),
        blind_(observation.may_be_blind()),
        last_run_(containers_.size(), kNone) {
    verdicts_.containers.resize(containers_.size());
    verdicts_.sandboxes.resize(sandboxes_.size());
    verdicts_.series_of_container.resize(containers_.size(), kNone);
    verdicts_.ended_for_kubelet.resize(index.pods.size());
    verdicts_.doubts.resize(index.pods.size());
    verdicts_.api_untrusted_reason = WhyApiIsUntrusted(observation, index);
    verdicts_.evidence_of_sight = EvidenceOfSight(observation);
  }

  Verdicts Run() {
    std::vector<Reason> of_pod;
    for (Index pod = 0; pod < index_.pods.size(); ++pod) {
      verdicts_.ended_for_kubelet[pod] = EndedForKubelet(index_.pods[pod]);
      of_pod.push_back(PodVerdict(pod));
    }
    JudgeContainers(of_pod);
    for (Index pod = 0; pod < index_.pods.size(); ++pod) JudgeSandboxes(pod, of_pod[pod]);
    for (Index sandbox = 0; sandbox < sandboxes_.size(); ++sandbox) KeepForContents(sandbox);
    verdicts_.earlier_runs = Groups(last_run_, containers_.size());
    return std::move(verdicts_);
  }

 private:
  [[nodiscard]] bool Trusted(const Pod& pod) const {
    return verdicts_.api_untrusted_reason.empty() && pod.from_api;
  }

  // The API had ended it before the last restart, and nobody has written its phase since.
  [[nodiscard]] bool EndedForKubelet(const Pod& pod) const {
    const bool gone = pod.api == nullptr;
    if (!Trusted(pod) || !observation_.complete() || (!gone && !pod.api->finished())) return false;
    if (state_.recovery.ended_for_kubelet.contains(pod.uid)) return true;
    const auto before = state_.recovery.ended_before.find(pod.uid);
    return observation_.api.fresh && before != state_.recovery.ended_before.end() &&
           before->second == pod.phase_version();
  }

  // For a pod that the trusted API lacks, or calls finished.
  Reason EndedPodVerdict(Index i) {
    const Pod& pod = index_.pods[i];
    const Reason ended = pod.api == nullptr ? Reason::kGone : Reason::kFinished;
    if (pod.running) return pod.state_unknown ? Reason::kUnknownState : Reason::kLive;
    const bool confirmed =
        pod.api != nullptr || observation_.api.fresh || state_.api.gone.contains(pod.uid);
    if (verdicts_.ended_for_kubelet[i]) return confirmed ? ended : Reason::kUnconfirmed;
    if (pod.state_unknown) return Reason::kUnknownState;
    if (!pod.ready && !observation_.complete()) return Reason::kUnverified;
    if (!confirmed) return pod.ready ? Reason::kLive : Reason::kUnconfirmed;
    verdicts_.doubts[i] = DoubtAbout(observation_, state_.api, index_, i);
    return verdicts_.doubts[i] == Doubt::kNoDoubt ? ended : Reason::kOrphaned;
  }

  // The verdict on the pod as a whole.
  Reason PodVerdict(Index i) {
    const Pod& pod = index_.pods[i];
    const bool trusted = Trusted(pod);
    const bool live_in_api = pod.api != nullptr && !pod.api->finished();
    if (trusted && !live_in_api) return EndedPodVerdict(i);
    if (pod.state_unknown) return Reason::kUnknownState;
    const bool unreported = trusted && !pod.api->restarts_always && pod.exited;
    if (!pod.stopped()) {
      return unreported && blind_ && !pod.running ? Reason::kUnreported : Reason::kLive;
    }
    if (!observation_.complete() || !pod.from_api) return Reason::kUnverified;
    if (trusted) {
      if (policy_.restart_kubelet && Unstarted(index_, i)) return Reason::kUnstarted;
      return unreported ? Reason::kUnreported : Reason::kLive;
    }
    // After a reboot every pod looks stopped.
    const bool this_boot = pod.began_since(observation_.machine.booted_at);
    const bool may_be_live = live_in_api || observation_.api.broke_off;
    const bool assumed = policy_.assume_finished && !state_.api.was_trusted && !may_be_live &&
                         (this_boot || policy_.include_previous_boot);
    return assumed ? Reason::kAssumedFinished : Reason::kUnverified;
  }

  static Reason ReasonFor(ContainerState state, Reason pod_verdict) {
    if (state == ContainerState::kRunning) return Reason::kLive;
    if (state == ContainerState::kUnknown) return Reason::kUnknownState;
    const bool record = state == ContainerState::kExited && pod_verdict == Reason::kLive;
    return record ? Reason::kLatestExit : pod_verdict;
  }

  void JudgeContainers(std::span<const Reason> of_pod) {
    absl::flat_hash_map<std::pair<Index, std::string_view>, Index> series_of_name(
        containers_.size());
    for (Index i = 0; i < containers_.size(); ++i) {
      const Index pod = index_.pod_of.containers[i];
      if (pod == kNone) continue;
      verdicts_.containers[i].reason = ReasonFor(containers_[i].state, of_pod[pod]);
      if (containers_[i].state != ContainerState::kExited) continue;
      const auto entry =
          series_of_name.try_emplace({pod, containers_[i].name}, series_of_name.size());
      verdicts_.series_of_container[i] = entry.first->second;
    }
    verdicts_.series = static_cast<Index>(series_of_name.size());
    const Groups series(verdicts_.series_of_container, verdicts_.series);
    for (Index i = 0; i < verdicts_.series; ++i)
      JudgeSeries(series[i], of_pod[index_.pod_of.containers[series[i].front()]]);
  }

  // `runs` are the exited containers of one pod and name.
  void JudgeSeries(std::span<const Index> runs, Reason pod_verdict) {
    if (pod_verdict == Reason::kFinished || pod_verdict == Reason::kAssumedFinished)
      PutNewestLast(runs);
    FindSuperseded(
        runs, containers_, listed_twice_.containers, state_.retries, [&](Index old, Index newer) {
          verdicts_.containers[old] = {Reason::kSuperseded, Removable(pod_verdict) ? kNone : newer};
        });
  }

  // The kubelet goes by creation time.
  void PutNewestLast(std::span<const Index> series) {
    const Index newest = std::ranges::max(series, {}, [&](Index i) {
      return std::pair(containers_[i].created_at, containers_[i].attempt);
    });
    for (const Index i : series) last_run_[i] = i == newest ? kNone : newest;
  }

  void JudgeSandboxes(Index pod, Reason pod_verdict) {
    const std::span<const Index> all = index_.of_pod.sandboxes[pod];
    for (const Index i : all) {
      Reason& reason = verdicts_.sandboxes[i].reason = pod_verdict;
      if (sandboxes_[i].state == SandboxState::kUnknown) reason = Reason::kUnknownState;
      const auto holds_record = [&](Index held) {
        return verdicts_.containers[held].reason == Reason::kLatestExit;
      };
      if (sandboxes_[i].state == SandboxState::kNotReady &&
          std::ranges::any_of(index_.containers_of_sandbox[i], holds_record)) {
        reason = Reason::kLatestExit;
      }
    }
    if (!observation_.complete()) return;
    FindSuperseded(
        all, sandboxes_, listed_twice_.sandboxes, state_.retries, [&](Index old, Index newer) {
          // Its containers go first, each on its own evidence, so it is empty by the time that it
          // goes.
          const bool empties = std::ranges::all_of(index_.containers_of_sandbox[old], [&](Index i) {
            return verdicts_.containers[i].reason == Reason::kSuperseded;
          });
          if (sandboxes_[old].state == SandboxState::kNotReady && empties) {
            verdicts_.sandboxes[old] = {Reason::kSuperseded,
                                        Removable(pod_verdict) ? kNone : newer};
          }
        });
  }

  // A sandbox takes its containers with it.
  void KeepForContents(Index sandbox) {
    Verdict& verdict = verdicts_.sandboxes[sandbox];
    if (!MayGo(verdict.reason)) return;
    for (const Index i : index_.containers_of_sandbox[sandbox]) {
      const Reason held = verdicts_.containers[i].reason;
      if (Removable(held)) continue;
      verdict = {held};
      if (held != Reason::kUnconfirmed) return;
    }
  }

  const Observation& observation_;
  const PodIndex& index_;
  const Policy& policy_;
  const State& state_;
  const std::vector<cri::Container>& containers_;
  const std::vector<cri::Sandbox>& sandboxes_;
  bool blind_;
  std::vector<Index> last_run_;  // For each container, the run that must outlast it, if any.
  PerList<std::vector<bool>> listed_twice_{ListedTwice(containers_), ListedTwice(sandboxes_)};
  Verdicts verdicts_;
};

}  // namespace

Verdicts Classify(const Observation& observation, const PodIndex& index, const Policy& policy,
                  const State& state) {
  return Classifier(observation, index, policy, state).Run();
}

}  // namespace guard
