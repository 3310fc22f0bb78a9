#include "guard/plan/steps.h"

#include <algorithm>
#include <map>

#include "guard/plan/fair_order.h"
#include "guard/plan/sparing.h"
#include "guard/rules/replies.h"

namespace guard {
namespace {

class Planner {
 public:
  Planner(const Policy& policy, const Retries& retries, Plan& plan)
      : policy_(policy), retries_(retries), plan_(plan) {}

  void Run() {
    plan_.spared = plan_.planned = taken_;
    plan_.own_step = taken_.containers;
    MarkSpared();
    if (plan_.level == Level::kOver && !MakeRoom()) return;
    const Sizes before = projected_.sizes();
    const auto first = std::ssize(plan_.steps);
    // Sandboxes come first, because they shrink both lists.
    Relieve(ListKind::kSandboxes);
    const auto middle = std::ssize(plan_.steps);
    Relieve(ListKind::kContainers);
    ApplyCaps();
    plan_.only_unconfirmed = plan_.level == Level::kHigh && plan_.steps.empty() &&
                             LevelOf(projected_.sizes(), plan_.marks) == Level::kOk;
    // Sandboxes are slow to remove, and must not keep a fuller container list waiting.
    if (before.containers > before.sandboxes && !policy_.all) {
      std::rotate(plan_.steps.begin() + first, plan_.steps.begin() + middle, plan_.steps.end());
    }
    TakeSpared(ListKind::kSandboxes);
    TakeSpared(ListKind::kContainers);
  }

 private:
  // Which items are chosen from. The kubelet's come only once the ordinary ones are used up, and
  // spared ones after those.
  enum class Turn : std::uint8_t { kOrdinary, kKubelets, kSpared, kCaps };

  [[nodiscard]] Reason ReasonOf(Step step) const {
    return plan_.verdicts[step.list][step.item].reason;
  }

  [[nodiscard]] AnyItem ItemOf(Step step) const {
    return ItemAt(plan_.seen.runtime, step.list, step.item);
  }

  [[nodiscard]] bool Covered(Step step) const {
    if (policy_.only_namespace.empty()) return true;
    const auto covered = [&](Index i) { return policy_.Covers(containers_[i].pod_namespace); };
    if (step.list == ListKind::kContainers) return covered(step.item);
    return policy_.Covers(sandboxes_[step.item].pod_namespace) &&
           std::ranges::all_of(plan_.index.containers_of_sandbox[step.item], covered);
  }

  [[nodiscard]] bool FailedBefore(Step step) const {
    if (retries_.by_id.contains(ItemOf(step).id)) return true;
    return step.list == ListKind::kContainers &&
           std::ranges::any_of(plan_.verdicts.earlier_runs[step.item],
                               [&](Index i) { return retries_.by_id.contains(containers_[i].id); });
  }

  // It is, or it holds, a superseded container of a pod that may be live. The kubelet deletes the
  // log with such a container. If we remove it, the log stays, and counts against the pod's
  // ephemeral storage until the pod ends.
  [[nodiscard]] bool BetterLeftToKubelet(Step step) const {
    if (plan_.verdicts[step.list][step.item].superseded_by == kNone) return false;
    if (step.list == ListKind::kSandboxes && plan_.index.containers_of_sandbox[step.item].empty())
      return false;
    const Pod& pod = plan_.PodOf(step);
    const bool ended =
        plan_.trusts_api() && pod.from_api && (pod.api == nullptr || pod.api->finished());
    return !ended;
  }

  void MarkSpared() {
    ForEachList(plan_.seen.runtime, [&](ListKind list, const auto& items) {
      for (Index i = 0; i < items.size(); ++i) {
        const Reason reason = ReasonOf({list, i});
        if (!Removable(reason) && reason != Reason::kUnconfirmed) continue;
        plan_.spared[list][i] = sparing_.Spares({list, i});
        if (!plan_.spared[list][i] && !Covered({list, i})) uncovered_[list] += items[i].bytes;
      }
    });
  }

  [[nodiscard]] bool HasTurn(Step step, Turn turn) const {
    if (turn == Turn::kCaps) return !sparing_.SparesFromCaps(step);
    if (plan_.spared[step.list][step.item]) return turn == Turn::kSpared;
    return turn == (BetterLeftToKubelet(step) ? Turn::kKubelets : Turn::kOrdinary);
  }

  [[nodiscard]] bool Eligible(Step step, Turn turn) const {
    const Reason reason = ReasonOf(step);
    // Pods that look gone get no step until a fresh list confirms them. They hold their place in
    // the order, so that nobody else pays for them, as long as that list can be waited for.
    const bool can_wait =
        plan_.can_list || (plan_.level != Level::kOver && plan_.list_problem.empty());
    if (!Removable(reason) && (reason != Reason::kUnconfirmed || !can_wait)) return false;
    return !taken_[step.list][step.item] && HasTurn(step, turn) && Covered(step) &&
           HeldBy(plan_, retries_, step.list, step.item) == nullptr;
  }

  [[nodiscard]] Candidate CandidateFor(Step step) const {
    const Pod& pod = plan_.PodOf(step);
    const Reason reason = ReasonOf(step);
    const bool history = reason == Reason::kFinished || reason == Reason::kAssumedFinished;
    std::uint8_t rank = history ? 1 : 0;
    if (pod.keep) rank = 2;
    // What has failed before may well hang again.
    const bool failed = FailedBefore(step);
    if (failed) rank = 3;
    return {.owner = pod.pod_namespace,
            .rank = rank,
            .since = pod.ended_at.value_or(ItemOf(step).created_at),
            .created_at = ItemOf(step).created_at,
            .item = step.item,
            .bytes_per_call = failed ? 0 : static_cast<std::uint32_t>(BytesPerCall(step))};
  }

  // Sorted, and without those that have been taken. The sort is the dearest part of a plan, so it
  // is done once.
  std::vector<Candidate>& Candidates(ListKind list, Turn turn) {
    const auto [entry, added] = candidates_.try_emplace({list, turn});
    std::vector<Candidate>& candidates = entry->second;
    std::erase_if(candidates, [&](const Candidate& each) { return taken_[list][each.item]; });
    if (!added) return candidates;
    candidates.reserve(taken_[list].size());
    for (Index i = 0; i < taken_[list].size(); ++i) {
      if (Eligible({list, i}, turn)) candidates.push_back(CandidateFor({list, i}));
    }
    std::sort(candidates.begin(), candidates.end());
    return candidates;
  }

  template <typename Admit>
  std::vector<Candidate> Candidates(ListKind list, Turn turn, const Admit& admit) {
    std::vector<Candidate> admitted;
    std::ranges::copy_if(Candidates(list, turn), std::back_inserter(admitted), admit);
    return admitted;
  }

  template <typename Wanted>
  void TakeFairly(ListKind list, std::span<const Candidate> candidates, const Wanted& wanted) {
    InFairOrder(
        candidates, [&](Index owner) { return namespaces_[owner].bytes[list]; },
        [&](const Candidate& each) {
          if (!wanted()) return false;
          Take({list, each.item});
          return true;
        });
  }

  template <typename Wanted>
  void TakeWhile(ListKind list, Turn turn, const Wanted& wanted) {
    const auto heavy = [&](const Candidate& each) { return !projected_.Light(list, each.item); };
    if (ItemsPerReply(plan_.seen, list) != SIZE_MAX && wanted())
      TakeFairly(list, Candidates(list, turn, heavy), wanted);
    if (wanted()) TakeFairly(list, Candidates(list, turn), wanted);
  }

  // A sandbox takes a stop and a removal, after a removal for each container in it. A newest run
  // takes a removal for each earlier one.
  [[nodiscard]] std::uint64_t BytesPerCall(Step step) const {
    if (step.list == ListKind::kContainers) {
      const std::span<const Index> earlier = plan_.verdicts.earlier_runs[step.item];
      std::uint64_t bytes = containers_[step.item].bytes;
      for (const Index i : earlier) bytes += containers_[i].bytes;
      return bytes / (1 + earlier.size());
    }
    return sandboxes_[step.item].bytes / (2 + plan_.index.containers_of_sandbox[step.item].size());
  }

  // Those within a tenth of one another keep their fair order.
  void TakeUntilItFits(ListKind list, Turn turn) {
    const auto over = [&] { return projected_.sizes()[list] > plan_.marks.limit; };
    while (over()) {
      std::uint64_t best = 0;
      for (const Candidate& each : Candidates(list, turn))
        best = std::max<std::uint64_t>(best, each.bytes_per_call);
      if (best == 0) break;
      const auto as_good = [&](const Candidate& each) {
        return 10 * std::uint64_t{each.bytes_per_call} >= 9 * best;
      };
      TakeFairly(list, Candidates(list, turn, as_good), over);
    }
    TakeWhile(list, turn, over);
  }

  // The kubelet is blind, and a runtime's cost is for each call, so the calls go where they free
  // the most. False if a fresh API list is what should follow these steps.
  bool MakeRoom() {
    for (const Turn turn : {Turn::kOrdinary, Turn::kKubelets}) {
      for (const ListKind list : {ListKind::kSandboxes, ListKind::kContainers})
        TakeUntilItFits(list, turn);
    }
    for (const ListKind list : {ListKind::kSandboxes, ListKind::kContainers}) {
      if (projected_.sizes()[list] <= plan_.marks.limit + uncovered_[list]) continue;
      plan_.critical[list] = true;
      TakeUntilItFits(list, Turn::kSpared);
    }
    if (plan_.steps_await_list) return false;
    if (LevelOf(projected_.sizes(), plan_.marks) != Level::kOver)
      plan_.steps_to_fit = plan_.steps.size();
    return true;
  }

  void Relieve(ListKind list) {
    for (const Turn turn : {Turn::kOrdinary, Turn::kKubelets}) {
      TakeWhile(list, turn, [&] {
        return policy_.all || (plan_.pressed[list] && projected_.sizes()[list] > plan_.marks.low);
      });
    }
  }

  void TakeSpared(ListKind list) {
    if (projected_.sizes()[list] >= plan_.marks.critical + uncovered_[list])
      plan_.critical[list] = true;
    TakeWhile(list, Turn::kSpared, [&] {
      return plan_.critical[list] &&
             projected_.sizes()[list] >= plan_.marks.high + uncovered_[list];
    });
  }

  void ApplyCaps() {
    if (!policy_.max_dead_containers && !policy_.max_dead_per_container) return;
    const std::vector<Index>& series_of = plan_.verdicts.series_of_container;
    std::vector<std::uint64_t> dead_in_series(plan_.verdicts.series);
    dead_ = 0;
    for (Index i = 0; i < containers_.size(); ++i) {
      if (series_of[i] == kNone || taken_.containers[i]) continue;
      ++dead_in_series[series_of[i]];
      ++dead_;
    }
    const auto old_enough = [&](const Candidate& each) {
      return series_of[each.item] != kNone &&
             each.since <= plan_.seen.machine.now - policy_.min_container_age;
    };
    if (const auto cap = policy_.max_dead_per_container) {
      for (const Candidate& each : Candidates(ListKind::kContainers, Turn::kCaps, old_enough)) {
        std::uint64_t& dead = dead_in_series[series_of[each.item]];
        const bool takes_all = !plan_.verdicts.earlier_runs[each.item].empty();
        if (dead <= *cap || (takes_all && *cap > 0)) continue;
        --dead;
        Take({ListKind::kContainers, each.item});
      }
    }
    if (const auto cap = policy_.max_dead_containers) {
      for (const bool kubelets : {false, true}) {
        const auto admit = [&](const Candidate& each) {
          return old_enough(each) &&
                 BetterLeftToKubelet({ListKind::kContainers, each.item}) == kubelets;
        };
        TakeFairly(ListKind::kContainers, Candidates(ListKind::kContainers, Turn::kCaps, admit),
                   [&] { return dead_ > *cap; });
      }
    }
  }

  void Take(Step step) {
    if (taken_[step.list][step.item]) return;
    TakeEarlierRuns(step);
    const bool confirmed = Removable(ReasonOf(step));
    if (confirmed) plan_.steps.push_back(step);
    plan_.steps_await_list = plan_.steps_await_list || !confirmed;
    Deduct(step, confirmed);
    if (step.list == ListKind::kContainers) {
      plan_.own_step[step.item] = confirmed;
      --dead_;
      return;
    }
    for (const Index i : plan_.index.containers_of_sandbox[step.item]) {
      if (!taken_.containers[i]) Deduct({ListKind::kContainers, i}, confirmed);
    }
  }

  // Those that the step does not take with it anyway.
  void TakeEarlierRuns(Step step) {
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

  void Deduct(Step step, bool confirmed) {
    taken_[step.list][step.item] = true;
    plan_.planned[step.list][step.item] = confirmed;
    projected_.Remove(step.list, step.item);
    namespaces_[plan_.PodOf(step).pod_namespace].bytes[step.list] -= ItemOf(step).bytes;
  }

  const Policy& policy_;
  const Retries& retries_;
  Plan& plan_;
  const std::vector<cri::Container>& containers_ = plan_.seen.runtime.containers.items;
  const std::vector<cri::Sandbox>& sandboxes_ = plan_.seen.runtime.sandboxes.items;
  Sparing sparing_{plan_, policy_};
  // Removable, not spared, and left alone by --namespace. No spared item goes in their place.
  Sizes uncovered_;
  // These count unconfirmed items as taken, where the plan itself does not.
  Replies projected_{plan_.seen};
  std::vector<Namespace> namespaces_ = plan_.index.namespaces;
  PerList<std::vector<bool>> taken_{std::vector<bool>(containers_.size()),
                                    std::vector<bool>(sandboxes_.size())};
  std::map<std::pair<ListKind, Turn>, std::vector<Candidate>> candidates_;
  std::uint64_t dead_ = 0;  // Exited containers left, while the caps are applied.
};

}  // namespace

void PlanSteps(const Policy& policy, const Retries& retries, Plan& plan) {
  Planner(policy, retries, plan).Run();
}

}  // namespace guard
