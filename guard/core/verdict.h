// Which items are provably dead, and why the others are kept. docs/safety.md has the rules.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "guard/core/facts.h"
#include "guard/core/policy.h"

namespace guard {

enum class Reason : std::uint8_t {
  // Removable.
  kSuperseded,
  kGone,
  kFinished,
  kAssumedFinished,
  // Kept.
  kLive,
  kLatestExit,
  kUnreported,
  kUnverified,
  kUnconfirmed,  // Absent from a list that may be stale. Shown as "unverified".
  kUnknownState,
  kForeign,
};

constexpr bool Removable(Reason reason) { return reason <= Reason::kAssumedFinished; }
std::string_view Name(Reason reason);

struct Verdict {
  Reason reason = Reason::kForeign;
  // For a superseded item, the newer one that the kubelet goes by. kNone where the item's whole
  // pod is removable, and so needs no record.
  Index witness = kNone;
};

struct Verdicts {
  std::vector<Verdict> containers;
  std::vector<Verdict> sandboxes;
  // For an exited container, a number that it shares with those of the same pod and name.
  std::vector<Index> series_of_container;
  Index series = 0;
  // Why the API's word does not count; empty if it does.
  std::string api_doubt;
};

Verdicts Judge(const Observation& observation, const Facts& facts, const Policy& policy);

}  // namespace guard
