#include "guard/plan/terminated.h"

#include <algorithm>
#include <array>

#include "guard/plan/fair_order.h"
#include "guard/plan/sparing.h"

namespace guard {
namespace {

// A pod that is not due keeps its place in its namespace's count. Were it passed over, a young
// storm would cost the quiet namespaces their pods.
std::uint8_t RankOfSurplus(const Surplus& each) {
  constexpr int kWaiting = 3;
  constexpr int kKept = 6;
  const int worth = each.pod->cause == "Evicted" ? 1 : 2;
  return static_cast<std::uint8_t>((each.pod->keep ? kKept : 0) + (each.due() ? 0 : kWaiting) +
                                   (each.without_result ? 0 : worth));
}

// `in_runtime` is null if the runtime has nothing of it.
Surplus Judge(const ApiPod& pod, const Pod* in_runtime, const Policy& policy, base::Time now) {
  if (pod.result_unread) return {&pod, Hold::kResultUnread};
  if (in_runtime != nullptr && (in_runtime->running || in_runtime->state_unknown))
    return {&pod, Hold::kRunning};
  const bool without_result = pod.rejection && pod.owner.only_replaces &&
                              (in_runtime == nullptr || in_runtime->bytes.containers == 0);
  const base::Duration min_age = without_result ? base::Duration() : policy.terminated_min_age;
  const base::Duration grace = GraceOf(pod, policy);
  const base::Time until = pod.age_start() + std::max(min_age, grace);
  if (until <= now || (without_result && grace == base::Duration()))
    return {.pod = &pod, .without_result = without_result};
  const Hold asked = pod.phase == Phase::kFailed ? Hold::kKeepFailed : Hold::kKeepSucceeded;
  return {&pod, grace > min_age ? asked : Hold::kMinimumAge, until};
}

}  // namespace

std::string_view Name(Hold hold) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"", "minimum-age", "keep-failed", "keep-succeeded", "running", "result-unread"});
  return kNames.at(static_cast<std::size_t>(hold));
}

std::optional<Terminated> FindTerminated(const ApiView& api, const Policy& policy) {
  const auto threshold =
      policy.terminated_threshold ? policy.terminated_threshold : api.node.pod_capacity;
  if (!threshold) return std::nullopt;
  Terminated terminated{.threshold = *threshold};
  for (const auto& [uid, pod] : *api.pods) {
    if (pod.finished() && !pod.deleting) terminated.pods.push_back(&pod);
    // No finalizer is ever stripped: it is how a Job still counts its completions.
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
  TextMap<std::string_view, const Pod*> in_runtime;
  for (const Pod& pod : index.pods) in_runtime.emplace(pod.uid, &pod);
  std::vector<Surplus> judged;
  TextMap<std::string_view, Index> namespaces;
  std::vector<std::uint64_t> counts(terminated.pods.size());
  std::vector<Candidate> candidates;
  for (Index i = 0; i < terminated.pods.size(); ++i) {
    const ApiPod& pod = *terminated.pods[i];
    const Index owner = namespaces.try_emplace(pod.pod_namespace, namespaces.size()).first->second;
    ++counts[owner];
    judged.push_back(Judge(pod, in_runtime[pod.uid], policy, now));
    if (!pod.mirror)
      candidates.push_back(
          {owner, RankOfSurplus(judged.back()), pod.age_start(), pod.created_at, i});
  }
  std::vector<Surplus> surplus;
  std::sort(candidates.begin(), candidates.end());
  InFairOrder(
      candidates, [&](Index owner) { return counts[owner]; },
      [&](const Candidate& each) {
        surplus.push_back(judged[each.item]);
        --counts[each.owner];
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
  const base::Moment listed_until =
      seen.api.fresh ? seen.ended_at + kLifeOfList : before.confirmed_until;
  const base::Moment watched_until =
      seen.api.heard_at ? *seen.api.heard_at + kLifeOfList : base::Moment();
  Deletions deletions{.confirmed_until = base::Moment::max()};
  for (const Surplus& each : ChooseSurplus(terminated, node.index, policy, seen.machine.now)) {
    const ApiPod& pod = *each.pod;
    if (!each.due() || !policy.Covers(pod.pod_namespace) ||
        state.retries.Waiting(pod.uid) != nullptr)
      continue;
    // A watch that has fallen silent would choose the wrong pods, or too many. A storm cannot wait
    // for a list, but it does keep the watch talking.
    base::Moment until =
        seen.api.fresh || before.confirmed.contains(pod.uid) ? listed_until : base::Moment();
    if (each.without_result) until = std::max(until, watched_until);
    if (seen.ended_at >= until) {
      deletions.awaits_list = true;
      continue;
    }
    deletions.pods.push_back(&pod);
    deletions.confirmed_until = std::min(deletions.confirmed_until, until);
    deletions.storm = deletions.storm || each.without_result;
  }
  return deletions;
}

}  // namespace guard
