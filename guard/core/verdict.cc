#include "guard/core/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace guard {
namespace {

using cri::ContainerState;
using cri::SandboxState;

// With a wrong node name or another cluster's credentials, every pod would look gone.
std::string ApiDoubt(const Observation& observation, const Facts& facts) {
  const ApiView& api = observation.api;
  if (std::string doubt = api.Doubt(observation.machine); !doubt.empty()) return doubt;
  bool any_running = false;
  for (const Pod& pod : facts.pods) {
    if (!pod.from_api || (!pod.ready && !pod.running)) continue;
    if (pod.api != nullptr) return "";
    any_running = true;
  }
  if (!any_running) return "";
  return fmt::format("the API's list for node {} holds none of the pods that are running here",
                     api.node.name);
}

// Calls `superseded(item, witness)` for each of `series` that another exceeds in both attempt and
// creation time. A witness is never superseded itself.
template <typename Item, typename Callback>
void FindSuperseded(std::span<Index> series, const std::vector<Item>& items,
                    const Callback& superseded) {
  if (series.size() < 2) return;
  std::ranges::sort(series, std::greater(), [&](Index i) { return items[i].attempt; });
  Index latest = kNone;   // Of those seen so far.
  Index witness = kNone;  // The latest of those with a higher attempt.
  for (std::size_t i = 0; i < series.size(); ++i) {
    const Item& item = items[series[i]];
    if (i > 0 && items[series[i - 1]].attempt != item.attempt) witness = latest;
    if (witness != kNone && items[witness].created_at > item.created_at) {
      superseded(series[i], witness);
    }
    if (latest == kNone || item.created_at > items[latest].created_at) latest = series[i];
  }
}

class Court {
 public:
  Court(const Observation& observation, const Facts& facts, const Policy& policy)
      : observation_(observation),
        facts_(facts),
        policy_(policy),
        containers_(observation.runtime.containers.items),
        sandboxes_(observation.runtime.sandboxes.items),
        blind_(std::max(observation.runtime.containers.bytes, observation.runtime.sandboxes.bytes) >
               observation.limit_bytes) {
    verdicts_.containers.resize(containers_.size());
    verdicts_.sandboxes.resize(sandboxes_.size());
    verdicts_.series_of_container.resize(containers_.size(), kNone);
    verdicts_.api_doubt = ApiDoubt(observation, facts);
  }

  Verdicts Run() {
    for (Index pod = 0; pod < facts_.pods.size(); ++pod) {
      const Reason standing = Standing(facts_.pods[pod]);
      JudgeContainers(pod, standing);
      JudgeSandboxes(pod, standing);
    }
    for (Index sandbox = 0; sandbox < sandboxes_.size(); ++sandbox) KeepForContents(sandbox);
    return std::move(verdicts_);
  }

 private:
  // The verdict on the pod as a whole.
  [[nodiscard]] Reason Standing(const Pod& pod) const {
    if (pod.doubtful) return Reason::kUnknownState;
    const bool trusted = verdicts_.api_doubt.empty() && pod.from_api;
    const bool live_in_api = pod.api != nullptr && !pod.api->finished();
    const bool awaits_report = trusted && live_in_api && !pod.api->restarts_always && pod.exited;
    if (!pod.stopped()) {
      return awaits_report && blind_ && !pod.running ? Reason::kUnreported : Reason::kLive;
    }
    if (!observation_.complete() || !pod.from_api) return Reason::kUnverified;
    if (trusted) {
      if (live_in_api) return awaits_report ? Reason::kUnreported : Reason::kLive;
      if (pod.api != nullptr) return Reason::kFinished;
      return observation_.api.Lacks(pod.uid) ? Reason::kGone : Reason::kUnconfirmed;
    }
    // After a reboot every pod looks stopped.
    const bool this_boot = pod.began_since(observation_.machine.booted_at);
    const bool assumed =
        policy_.assume_finished && !live_in_api && (this_boot || policy_.include_previous_boot);
    return assumed ? Reason::kAssumedFinished : Reason::kUnverified;
  }

  static Reason ReasonFor(ContainerState state, Reason standing) {
    if (state == ContainerState::kRunning) return Reason::kLive;
    const bool record = state == ContainerState::kExited && standing == Reason::kLive;
    return record ? Reason::kLatestExit : standing;
  }

  void JudgeContainers(Index pod, Reason standing) {
    scratch_.clear();
    for (const Index i : facts_.containers_of_pod[pod]) {
      verdicts_.containers[i].reason = ReasonFor(containers_[i].state, standing);
      if (containers_[i].state == ContainerState::kExited) scratch_.push_back(i);
    }
    const auto name = [&](Index i) { return std::tie(facts_.name_hashes[i], containers_[i].name); };
    std::ranges::sort(scratch_, {}, name);
    for (auto first = scratch_.begin(); first != scratch_.end(); ++verdicts_.series) {
      const auto last =
          std::find_if(first + 1, scratch_.end(), [&](Index i) { return name(i) != name(*first); });
      const std::span series(first, last);
      for (const Index i : series) verdicts_.series_of_container[i] = verdicts_.series;
      FindSuperseded(series, containers_, [&](Index old, Index witness) {
        verdicts_.containers[old] = {Reason::kSuperseded, Removable(standing) ? kNone : witness};
      });
      first = last;
    }
  }

  void JudgeSandboxes(Index pod, Reason standing) {
    const std::span<const Index> all = facts_.sandboxes_of_pod[pod];
    for (const Index i : all) verdicts_.sandboxes[i].reason = standing;
    if (!observation_.complete()) return;
    scratch_.assign(all.begin(), all.end());
    FindSuperseded(scratch_, sandboxes_, [&](Index old, Index witness) {
      // Its containers go first, each on its own evidence, so it is empty by the time that it goes.
      const bool empties = std::ranges::all_of(facts_.containers_of_sandbox[old], [&](Index i) {
        return verdicts_.containers[i].reason == Reason::kSuperseded;
      });
      if (sandboxes_[old].state == SandboxState::kNotReady && empties) {
        verdicts_.sandboxes[old] = {Reason::kSuperseded, Removable(standing) ? kNone : witness};
      }
    });
  }

  // A sandbox takes its containers with it.
  void KeepForContents(Index sandbox) {
    Verdict& verdict = verdicts_.sandboxes[sandbox];
    if (!Removable(verdict.reason) && verdict.reason != Reason::kUnconfirmed) return;
    for (const Index i : facts_.containers_of_sandbox[sandbox]) {
      const Reason held = verdicts_.containers[i].reason;
      if (Removable(held)) continue;
      verdict = {held};
      if (held != Reason::kUnconfirmed) return;
    }
  }

  const Observation& observation_;
  const Facts& facts_;
  const Policy& policy_;
  const std::vector<cri::Container>& containers_;
  const std::vector<cri::Sandbox>& sandboxes_;
  bool blind_;
  std::vector<Index> scratch_;
  Verdicts verdicts_;
};

}  // namespace

std::string_view Name(Reason reason) {
  constexpr std::array<std::string_view, 11> kNames{
      "superseded", "gone",       "finished",   "assumed-finished", "live",   "latest-exit",
      "unreported", "unverified", "unverified", "unknown-state",    "foreign"};
  return kNames.at(static_cast<std::size_t>(reason));
}

Verdicts Judge(const Observation& observation, const Facts& facts, const Policy& policy) {
  return Court(observation, facts, policy).Run();
}

}  // namespace guard
