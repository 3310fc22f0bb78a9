// Why something goes, or is kept. docs/safety.md has the rules.
#pragma once

#include <cstdint>
#include <string_view>

namespace guard {

enum class Reason : std::uint8_t {
  // Verdicts that make an item removable.
  kSuperseded,
  kGone,
  kFinished,
  kAssumedFinished,
  kUnstarted,
  // Verdicts that keep it.
  kLive,
  kLatestExit,
  kUnreported,
  kOrphaned,
  kUnverified,
  kUnconfirmed,  // Absent from a list that may be stale. Shown as "unverified".
  kUnknownState,
  kForeign,
  // These are never a verdict.
  kTerminated,  // A pod that is deleted from the API.
  kEvicted,     // A live pod that is ended, and its items.
  kSidecar,     // A container that is stopped because its pod's work is over.
};

constexpr bool Removable(Reason reason) {
  using enum Reason;
  return reason == kSuperseded || reason == kGone || reason == kFinished ||
         reason == kAssumedFinished || reason == kUnstarted;
}

// Now, or once a consistent list has confirmed that its pod is gone.
constexpr bool MayGo(Reason reason) { return Removable(reason) || reason == Reason::kUnconfirmed; }

constexpr std::string_view Name(Reason reason) {
  switch (reason) {
    // clang-format off
    case Reason::kSuperseded: return "superseded";
    case Reason::kGone: return "gone";
    case Reason::kFinished: return "finished";
    case Reason::kAssumedFinished: return "assumed-finished";
    case Reason::kUnstarted: return "unstarted";
    case Reason::kOrphaned: return "orphaned";
    case Reason::kLive: return "live";
    case Reason::kLatestExit: return "latest-exit";
    case Reason::kUnreported: return "unreported";
    case Reason::kUnverified:
    case Reason::kUnconfirmed: return "unverified";
    case Reason::kUnknownState: return "unknown-state";
    case Reason::kTerminated: return "terminated";
    case Reason::kEvicted: return "evicted";
    case Reason::kSidecar: return "sidecar";
    case Reason::kForeign: break;
      // clang-format on
  }
  return "foreign";
}

}  // namespace guard
