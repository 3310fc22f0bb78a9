#include "guard/plan/budget.h"

#include <algorithm>

namespace guard {
namespace {

// The daemon trims in batches: a tenth below the budget, and by ages in tenths of the minimum.
constexpr int kBatches = 10;

base::Time LatestOldEnough(const Plan& plan, const Policy& policy) {
  const base::Time latest = plan.seen.machine.now - policy.min_container_age;
  const base::Duration batch = policy.min_container_age / kBatches;
  return policy.unattended && batch > base::Duration() ? latest - latest.time_since_epoch() % batch
                                                       : latest;
}

// It chooses first and takes afterwards. A sandbox all of whose containers are chosen is then one
// step, which stops the sandbox before any of them goes.
class Trimmer {
 public:
  Trimmer(const Policy& policy, const Plan& plan, Selection& selection)
      : policy_(policy), plan_(plan), selection_(selection), gone_(selection.taken()) {
    for (const Candidate& each : selection_.Candidates(ListKind::kSandboxes, Turn::kBudget))
      may_go_[each.item] = true;
    for (Index i = 0; i < may_go_.size(); ++i) {
      for (const Index held : plan_.index.containers_of_sandbox[i]) {
        sandbox_of_[held] = i;
        containers_left_[i] += gone_.containers[held] ? 0 : 1;
      }
    }
    for (const ListKind list : kLists) {
      for (Index i = 0; i < gone_[list].size(); ++i) {
        if (CountsAsDead(plan_, {list, i}, gone_)) Count({list, i}, 1);
      }
    }
  }

  void Run() {
    if (policy_.max_dead_per_container) ChooseInEachSeries(*policy_.max_dead_per_container);
    if (const auto most = plan_.budget.most; most && std::cmp_greater(dead_, *most)) {
      for (const bool kubelets : {false, true})
        ChooseFairly(kubelets, *most - (policy_.unattended ? *most / kBatches : 0));
    }
    for (const Step step : chosen_) {
      const Index sandbox = step.list == ListKind::kContainers ? sandbox_of_[step.item] : kNone;
      selection_.Take(sandbox != kNone && gone_.sandboxes[sandbox]
                          ? Step{ListKind::kSandboxes, sandbox}
                          : step);
    }
  }

 private:
  void Count(Step item, std::int64_t change) {
    dead_ += change;
    dead_in_namespace_[plan_.PodOf(item).pod_namespace] += change;
  }

  std::vector<Candidate> OldEnough(ListKind list) {
    return selection_.Candidates(list, Turn::kBudget, [&](const Candidate& each) {
      return each.since <= latest_ && CountsAsDead(plan_, {list, each.item}, gone_) &&
             (list == ListKind::kSandboxes || !selection_.InStuckSandbox(each.item));
    });
  }

  void Choose(Step step) {
    if (gone_[step.list][step.item]) return;
    if (step.list == ListKind::kContainers) {
      for (const Index i : plan_.verdicts.earlier_runs[step.item])
        Choose({ListKind::kContainers, i});
    }
    chosen_.push_back(step);
    gone_[step.list][step.item] = true;
    Count(step, -1);
    const Index sandbox = step.list == ListKind::kContainers ? sandbox_of_[step.item] : kNone;
    if (sandbox == kNone || --containers_left_[sandbox] > 0) return;
    gone_.sandboxes[sandbox] = may_go_[sandbox];
    if (CountsAsDead(plan_, {ListKind::kSandboxes, sandbox}, gone_))
      Count({ListKind::kSandboxes, sandbox}, 1);
  }

  void ChooseInEachSeries(std::uint64_t most) {
    const std::vector<Index>& series_of = plan_.verdicts.series_of_container;
    std::vector<std::uint64_t> dead_in_series(plan_.verdicts.series);
    for (Index i = 0; i < series_of.size(); ++i) {
      if (series_of[i] != kNone && !gone_.containers[i]) ++dead_in_series[series_of[i]];
    }
    for (const Candidate& each : OldEnough(ListKind::kContainers)) {
      if (series_of[each.item] == kNone) continue;
      std::uint64_t& dead = dead_in_series[series_of[each.item]];
      const bool takes_all = !plan_.verdicts.earlier_runs[each.item].empty();
      if (dead <= most || (takes_all && most > 0)) continue;
      --dead;
      Choose({ListKind::kContainers, each.item});
    }
  }

  void ChooseFairly(bool kubelets, std::uint64_t most) {
    if (std::cmp_less_equal(dead_, most)) return;
    // One order for both lists, in which a sandbox has its place after the last container's.
    const auto first_sandbox = static_cast<Index>(sandbox_of_.size());
    PerList<std::vector<Candidate>> of_list;
    for (const ListKind list : kLists) {
      of_list[list] = OldEnough(list);
      std::erase_if(of_list[list], [&](const Candidate& each) {
        return selection_.BetterLeftToKubelet({list, each.item}) != kubelets;
      });
    }
    for (Candidate& each : of_list.sandboxes) each.item += first_sandbox;
    std::vector<Candidate> candidates;
    std::merge(of_list.containers.begin(), of_list.containers.end(), of_list.sandboxes.begin(),
               of_list.sandboxes.end(), std::back_inserter(candidates));
    InFairOrder(
        candidates,
        [&](Index owner) { return static_cast<std::uint64_t>(dead_in_namespace_[owner]); },
        [&](const Candidate& each) {
          Choose(each.item < first_sandbox ? Step{ListKind::kContainers, each.item}
                                           : Step{ListKind::kSandboxes, each.item - first_sandbox});
          return std::cmp_greater(dead_, most);
        });
  }

  const Policy& policy_;
  const Plan& plan_;
  Selection& selection_;
  const base::Time latest_ = LatestOldEnough(plan_, policy_);
  PerList<std::vector<bool>> gone_;  // Taken before, or chosen.
  std::vector<Step> chosen_;
  std::vector<Index> sandbox_of_ = std::vector<Index>(gone_.containers.size(), kNone);
  // These two are for each sandbox.
  std::vector<bool> may_go_ = std::vector<bool>(gone_.sandboxes.size());
  std::vector<Index> containers_left_ = std::vector<Index>(gone_.sandboxes.size());
  std::int64_t dead_ = 0;
  std::vector<std::int64_t> dead_in_namespace_ =
      std::vector<std::int64_t>(plan_.index.namespaces.size());
};

}  // namespace

bool CountsAsDead(const Analysis& node, Step item, const PerList<std::vector<bool>>& gone) {
  const auto [list, i] = item;
  const auto has_gone = [&](ListKind of, Index each) {
    return !gone[of].empty() && gone[of][each];
  };
  if (node.index.pod_of[list][i] == kNone || has_gone(list, i)) return false;
  if (list == ListKind::kContainers) {
    return node.seen.runtime.containers.items[i].state == cri::ContainerState::kExited ||
           MayGo(node.verdicts.containers[i].reason);
  }
  return (node.seen.runtime.sandboxes.items[i].state == cri::SandboxState::kNotReady ||
          MayGo(node.verdicts.sandboxes[i].reason)) &&
         std::ranges::all_of(node.index.containers_of_sandbox[i],
                             [&](Index held) { return has_gone(ListKind::kContainers, held); });
}

std::uint64_t CountDead(const Analysis& node, const PerList<std::vector<bool>>& gone) {
  std::uint64_t dead = 0;
  for (const ListKind list : kLists) {
    for (Index i = 0; i < node.verdicts[list].size(); ++i)
      dead += CountsAsDead(node, {list, i}, gone) ? 1 : 0;
  }
  return dead;
}

Budget BudgetOf(const Analysis& node, const Policy& policy) {
  const bool off = node.seen.removal_deletes_logs && policy.budget_by_default;
  return {.most = off ? std::nullopt : policy.max_dead_containers, .dead = CountDead(node, {})};
}

void TrimToBudget(const Policy& policy, const Plan& plan, Selection& selection) {
  if (plan.budget.over() || policy.max_dead_per_container) Trimmer(policy, plan, selection).Run();
}

}  // namespace guard
