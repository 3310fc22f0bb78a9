// Follows a cycle's evicted pods until they have left the API.
#include "guard/state/advance.h"

namespace guard {

EvictionState Advance(EvictionState evictions, const Round& round) {
  const ApiView& api = round.plan.seen.api;
  absl::erase_if(evictions.still_in_api,
                 [&](const std::string& uid) { return api.fresh && !api.pods->contains(uid); });
  for (const Removal& each : round.outcome.removed) {
    if (each.kind != Kind::kPod || each.reason != Reason::kEvicted) continue;
    evictions.evicted.insert(each.id);
    evictions.still_in_api.insert(each.id);
  }
  if (round.action == Action::kAwaitEvicted && !evictions.await_until)
    evictions.await_until = round.plan.seen.ended_at + std::chrono::minutes(3);
  return evictions;
}

}  // namespace guard
