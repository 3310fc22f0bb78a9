#include "guard/engine/outcome.h"

#include <algorithm>
#include <iterator>

namespace guard {

void CycleSummary::Describe(const Observation& observation, const Plan& plan,
                            const Carryover& carryover) {
  if (marks.limit == 0) before = MeasuresOf(observation);
  marks = plan.marks;
  after = dry_run ? plan.forecast().after : MeasuresOf(observation);
  after_measured = true;
  if (dry_run) {
    removed = PlannedRemovals(observation, plan.forecast());
    statuses_written.clear();
    kubelet_restarts = plan.after_recovery ? 1 : 0;
    for (const auto& [pod, result] : plan.recovery.settled) {
      if (plan.after_recovery) statuses_written.push_back(result);
    }
    if (!statuses_written.empty()) ++kubelet_restarts;
  } else if (!removed.empty()) {
    // What the runtime still lists was not removed, whatever it said.
    TextSet<std::string_view> listed;
    ForEachList(observation.runtime, [&](ListKind, const auto& items) {
      for (const auto& item : items) {
        if (carryover.Waiting(item.id) != nullptr) listed.insert(item.id);
      }
    });
    std::erase_if(removed, [&](const Removal& each) {
      return each.kind != Kind::kPod && listed.contains(each.id);
    });
  }
  stuck = plan.stuck;
  held_back = HeldBack(observation, plan);
  api_untrusted_reason = plan.verdicts.api_untrusted_reason;
  only_unconfirmed = plan.only_unconfirmed;
  evictions_over_cap = plan.forecast().evictions_over_cap;
  terminated.reset();
  if (plan.terminated) terminated = {plan.terminated->pods.size(), plan.terminated->threshold};
}

void CycleSummary::Add(Outcome outcome) {
  std::ranges::move(outcome.removed, std::back_inserter(removed));
  std::ranges::move(outcome.failures, std::back_inserter(failures));
  std::ranges::move(outcome.statuses_written, std::back_inserter(statuses_written));
  kubelet_restarts += outcome.kubelet_restarts;
}

}  // namespace guard
