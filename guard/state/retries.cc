// Puts each item or pod that did not go into back-off.
#include "guard/state/advance.h"

namespace guard {
namespace {

// An item that a complete reading lacks has gone, and needs no retry.
Retries WithoutWhatWent(Retries retries, const Observation& seen) {
  if (retries.by_id.empty() || !seen.complete()) return retries;
  Retries left;
  const auto keep = [&](std::string_view id) {
    if (auto entry = retries.by_id.extract(id)) left.by_id.insert(std::move(entry));
  };
  ForEachList(seen.runtime, [&](ListKind, const auto& items) {
    for (const auto& item : items) {
      keep(item.id);
      keep(item.pod_uid);
    }
  });
  for (const auto& [uid, pod] : *seen.api.pods) keep(uid);
  // What an earlier walk found lacks whatever we removed, and its bytes can add up by chance.
  const bool recalled = seen.runtime.containers.recalled || seen.runtime.sandboxes.recalled;
  for (const auto& entry : retries.by_id) {
    if (recalled && entry.second.counted) left.by_id.insert(entry);
  }
  return left;
}

}  // namespace

Retries BeginCycle(Retries retries, base::Moment now) {
  for (auto& [id, retry] : retries.by_id) retry.waiting = retry.backoff.until > now;
  return retries;
}

Retries Advance(Retries retries, const Round& round) {
  retries = WithoutWhatWent(std::move(retries), round.plan.seen);
  const auto wait = [&](const std::string& id, std::string_view cause) -> Retry& {
    Retry& retry = retries.by_id[id];
    retry.cause = cause;
    retry.waiting = true;
    retry.backoff.Failed(round.ended_at);
    return retry;
  };
  // The entry of a removed item lasts only if the next reading still has the item.
  for (const Removal& each : round.outcome.removed) {
    if (each.kind != Kind::kPod) wait(each.id, kCameBack).counted = true;
  }
  for (const Failure& each : round.outcome.failures) {
    if (!each.id.empty()) wait(each.id, each.cause);
  }
  for (const auto& [id, cause] : round.outcome.skipped) wait(id, cause).waiting = cause != kGivenUp;
  return retries;
}

}  // namespace guard
