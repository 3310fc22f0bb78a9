#include "guard/plan/selection.h"

#include <algorithm>

namespace guard {

Selection::Selection(const Policy& policy, const Retries& retries, Plan& plan)
    : policy_(policy), retries_(retries), plan_(plan) {
  plan_.spared = plan_.planned = taken_;
  plan_.own_step = taken_.containers;
  ForEachList(plan_.seen.runtime, [&](ListKind list, const auto& items) {
    for (Index i = 0; i < items.size(); ++i) {
      if (!MayGo(ReasonOf({list, i}))) continue;
      plan_.spared[list][i] = sparing_.Spares({list, i});
      if (!plan_.spared[list][i] && !Covered({list, i})) uncovered_[list] += items[i].bytes;
    }
  });
  for (Index i = 0; i < sandboxes_.size(); ++i) {
    if (retries_.Waiting(sandboxes_[i].id) == nullptr) continue;
    for (const Index held : plan_.index.containers_of_sandbox[i]) in_stuck_sandbox_[held] = true;
  }
}

bool Selection::Covered(Step step) const {
  if (policy_.only_namespace.empty()) return true;
  const auto covered = [&](Index i) { return policy_.Covers(containers_[i].pod_namespace); };
  if (step.list == ListKind::kContainers) return covered(step.item);
  return policy_.Covers(sandboxes_[step.item].pod_namespace) &&
         std::ranges::all_of(plan_.index.containers_of_sandbox[step.item], covered);
}

bool Selection::BetterLeftToKubelet(Step step) const {
  if (plan_.verdicts[step.list][step.item].superseded_by == kNone) return false;
  if (step.list == ListKind::kSandboxes && plan_.index.containers_of_sandbox[step.item].empty())
    return false;
  const Pod& pod = plan_.PodOf(step);
  const bool ended =
      plan_.trusts_api() && pod.from_api && (pod.api == nullptr || pod.api->finished());
  return !ended;
}

bool Selection::HasTurn(Step step, Turn turn) const {
  if (turn == Turn::kBudget) return !sparing_.SparesFromBudget(step);
  if (plan_.spared[step.list][step.item]) return turn == Turn::kSpared;
  return turn == (BetterLeftToKubelet(step) ? Turn::kKubelets : Turn::kOrdinary);
}

bool Selection::Eligible(Step step, Turn turn) const {
  const Reason reason = ReasonOf(step);
  // Pods that look gone get no step until a fresh list confirms them. They hold their place in
  // the order, so that nobody else pays for them, as long as that list can be waited for.
  const bool can_wait =
      plan_.can_list || (plan_.level != Level::kOver && plan_.list_problem.empty());
  if (!Removable(reason) && (reason != Reason::kUnconfirmed || !can_wait)) return false;
  return !taken_[step.list][step.item] && HasTurn(step, turn) && Covered(step) &&
         HeldBy(plan_, retries_, step.list, step.item) == nullptr;
}

Priority Selection::RankOf(Step step) const {
  const auto tried = [&](Index i) { return retries_.by_id.contains(containers_[i].id); };
  // What has failed before may well hang again.
  if (retries_.by_id.contains(ItemOf(step).id) ||
      (step.list == ListKind::kContainers &&
       std::ranges::any_of(plan_.verdicts.earlier_runs[step.item], tried))) {
    return Priority::kTriedBefore;
  }
  const Pod& pod = plan_.PodOf(step);
  if (pod.keep) return Priority::kKept;
  const Reason reason = ReasonOf(step);
  if (reason != Reason::kFinished && reason != Reason::kAssumedFinished) return Priority::kLeftOver;
  return pod.failed() ? Priority::kFailed : Priority::kSucceeded;
}

// A sandbox takes a stop and a removal, after a removal for each container in it. A newest run
// takes a removal for each earlier one.
std::uint64_t Selection::BytesPerCall(Step step) const {
  if (step.list == ListKind::kContainers) {
    const std::span<const Index> earlier = plan_.verdicts.earlier_runs[step.item];
    std::uint64_t bytes = containers_[step.item].bytes;
    for (const Index i : earlier) bytes += containers_[i].bytes;
    return bytes / (1 + earlier.size());
  }
  return sandboxes_[step.item].bytes / (2 + plan_.index.containers_of_sandbox[step.item].size());
}

const std::vector<Candidate>& Selection::Candidates(ListKind list, Turn turn) {
  const auto [entry, added] = candidates_.try_emplace({list, turn});
  std::vector<Candidate>& candidates = entry->second;
  std::erase_if(candidates, [&](const Candidate& each) { return taken_[list][each.item]; });
  if (!added) return candidates;
  candidates.reserve(taken_[list].size());
  for (Index i = 0; i < taken_[list].size(); ++i) {
    const Step step{list, i};
    if (!Eligible(step, turn)) continue;
    const Priority rank = RankOf(step);
    candidates.push_back({.owner = plan_.PodOf(step).pod_namespace,
                          .rank = static_cast<std::uint8_t>(rank),
                          .since = plan_.DeadSince(step),
                          .created_at = ItemOf(step).created_at,
                          .item = i,
                          .bytes_per_call = rank == Priority::kTriedBefore
                                                ? 0
                                                : static_cast<std::uint32_t>(BytesPerCall(step))});
  }
  std::sort(candidates.begin(), candidates.end());
  return candidates;
}

void Selection::Take(Step step) {
  if (taken_[step.list][step.item]) return;
  TakeEarlierRuns(step);
  const bool confirmed = Removable(ReasonOf(step));
  if (confirmed) plan_.steps.push_back(step);
  plan_.steps_await_list = plan_.steps_await_list || !confirmed;
  Deduct(step, confirmed);
  if (step.list == ListKind::kContainers) {
    plan_.own_step[step.item] = confirmed;
    return;
  }
  for (const Index i : plan_.index.containers_of_sandbox[step.item]) {
    if (!taken_.containers[i]) Deduct({ListKind::kContainers, i}, confirmed);
  }
}

// Those that the step does not take with it anyway.
void Selection::TakeEarlierRuns(Step step) {
  const Groups& earlier_runs = plan_.verdicts.earlier_runs;
  if (step.list == ListKind::kContainers) {
    for (const Index i : earlier_runs[step.item]) Take({ListKind::kContainers, i});
    return;
  }
  for (const Index held : plan_.index.containers_of_sandbox[step.item]) {
    for (const Index i : earlier_runs[held]) {
      if (containers_[i].sandbox_id != sandboxes_[step.item].id) Take({ListKind::kContainers, i});
    }
  }
}

void Selection::Deduct(Step step, bool confirmed) {
  taken_[step.list][step.item] = true;
  plan_.planned[step.list][step.item] = confirmed;
  left_.Remove(step.list, step.item);
  namespaces_[plan_.PodOf(step).pod_namespace].bytes[step.list] -= ItemOf(step).bytes;
}

}  // namespace guard
