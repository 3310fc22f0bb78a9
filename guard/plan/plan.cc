#include "guard/plan/plan.h"

#include <algorithm>

#include "guard/plan/eviction.h"
#include "guard/plan/sparing.h"
#include "guard/plan/steps.h"
#include "guard/rules/replies.h"

namespace guard {
namespace {

void PlanEvictions(const Observation& observation, const Policy& policy, const Carryover& carryover,
                   Plan& plan) {
  const Evictions chosen = ChooseEvictions(observation, plan.index, plan.verdicts, policy);
  if (chosen.awaits_fresh_list) plan.wants_fresh_list = true;
  std::size_t count = carryover.evicted.size();
  for (const Index pod : chosen.pods) {
    if (!carryover.evicted.contains(plan.index.pods[pod].uid) && ++count > policy.max_evictions) {
      ++plan.evictions_over_cap;
      continue;
    }
    // No other pod is ended in the place of one that could not be.
    if (carryover.Waiting(plan.index.pods[pod].uid) != nullptr) continue;
    plan.evictions.push_back(pod);
    ForEachList(observation.runtime, [&](ListKind list, const auto& items) {
      for (const Index i : plan.index.of_pod[list][pod]) {
        if (plan.planned[list][i]) continue;
        plan.evicted[list][i] = true;
        plan.after[list].bytes -= std::min<std::uint64_t>(plan.after[list].bytes, items[i].bytes);
        --plan.after[list].items;
      }
    });
  }
}

void PlanDeletions(const Observation& observation, const Policy& policy, const Carryover& carryover,
                   Plan& plan) {
  if (!plan.verdicts.api_untrusted_reason.empty()) return;
  plan.terminated = FindTerminated(observation.api, policy);
  if (!plan.terminated || policy.terminated != TerminatedMode::kDelete) return;
  for (const auto& [pod, due] :
       ChooseSurplus(*plan.terminated, plan.index, policy, observation.machine.now)) {
    if (!due || !policy.Covers(pod->pod_namespace) || carryover.Waiting(pod->uid) != nullptr)
      continue;
    // A watch that has fallen silent would choose the wrong pods, or too many.
    if (observation.api.fresh || carryover.deletable.contains(pod->uid)) {
      plan.deletions.push_back(pod);
    } else {
      plan.wants_fresh_list = true;
    }
  }
}

void MeasureRepliesAfter(const Observation& observation, Plan& plan) {
  Replies replies(observation);
  for (const ListKind list : kLists) {
    for (Index i = 0; i < plan.planned[list].size(); ++i) {
      if (plan.planned[list][i] || plan.evicted[list][i]) replies.Remove(list, i);
    }
    plan.after[list].reply_bytes = replies.sizes()[list];
  }
}

}  // namespace

Plan MakePlan(const Observation& observation, const Policy& policy, const Carryover& carryover) {
  const cri::Snapshot& runtime = observation.runtime;
  Plan plan;
  plan.marks = WatermarksFor(observation.limit_bytes, policy);
  plan.after = MeasuresOf(observation);
  plan.level = LevelOf(SizesOf(plan.after), plan.marks);
  for (const ListKind list : kLists) {
    const std::uint64_t bytes = plan.after[list].reply_bytes;
    plan.pressed[list] =
        bytes >= plan.marks.high || (carryover.pressed[list] && bytes > plan.marks.low);
    plan.critical[list] = carryover.critical[list] && bytes >= plan.marks.high;
    plan.evicted[list] = plan.spared[list] = plan.planned[list] =
        std::vector<bool>(plan.after[list].items);
  }
  plan.api_pods = observation.api.pods;
  plan.index = IndexPods(observation);
  plan.verdicts = Classify(observation, plan.index, policy, carryover);
  ForEachList(runtime, [&](ListKind list, const auto& items) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (Removable(plan.verdicts[list][i].reason)) plan.reclaimable[list] += items[i].bytes;
    }
  });
  plan.largest_holders = carryover.largest_holders ? *carryover.largest_holders
                                                   : ProtectedLargestHolders(plan.index, policy);
  PlanSteps(observation, policy, carryover, plan);
  plan.stuck = FindStuck(observation, plan.index, plan.verdicts, carryover);
  plan.recovery = PlanRecovery(observation, plan.index, plan.verdicts, policy, carryover);
  if (plan.recovery.next != Recovery::Action::kNothing) {
    const auto [later, carried] = AfterRecovery(observation, plan.index, plan.recovery, carryover);
    plan.after_recovery = std::make_shared<const Plan>(MakePlan(later, policy, carried));
  }
  // Nobody is evicted while a recovery could still free something, or we cannot tell.
  if (!policy.restart_kubelet || (plan.recovery.empty() && !observation.exits_missing))
    PlanEvictions(observation, policy, carryover, plan);
  MeasureRepliesAfter(observation, plan);
  PlanDeletions(observation, policy, carryover, plan);
  // Only another list can show that a failing one works again.
  const ApiView& api = observation.api;
  plan.wants_fresh_list = api.can_list && (plan.wants_fresh_list || !api.list_problem.empty());
  // A recovery needs a list for each of its steps, and the node is down until the last.
  const bool recovers =
      plan.recovery.awaits_fresh_list || (carryover.recovery.restarts > 0 && !api.fresh);
  if (recovers && api.problem.empty() && api.list_problem.empty()) plan.wants_fresh_list = true;
  return plan;
}

}  // namespace guard
