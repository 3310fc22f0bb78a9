// Remembers which terminated pods may be deleted, and how fast.
#include <utility>

#include "guard/state/advance.h"

namespace guard {

DeletionState Advance(DeletionState deletions, const Round& round) {
  const auto& [plan, action, outcome, now] = round;
  // A list's choice of a pod lasts only while each later reading makes it too.
  const auto before = std::exchange(deletions.confirmed, {});
  for (const ApiPod* pod : plan.deletions.pods) {
    if (plan.seen.api.fresh || (!plan.seen.listed && before.contains(pod->uid)))
      deletions.confirmed.insert(pod->uid);
  }
  if (plan.seen.api.fresh) deletions.confirmed_until = plan.deletions.confirmed_until;
  if (action != Action::kDeletePods) return deletions;
  for (const Removal& each : outcome.removed) deletions.confirmed.erase(each.id);
  for (const Failure& each : outcome.failures) deletions.confirmed.erase(each.id);
  for (const auto& [uid, why] : outcome.skipped) deletions.confirmed.erase(uid);
  deletions.pace = outcome.deletion_pace;
  return deletions;
}

}  // namespace guard
