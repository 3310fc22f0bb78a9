// What the rounds before this one leave to its plan.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/backoff.h"
#include "guard/rules/pressure.h"

namespace guard {

// For one item or pod on which a call has failed.
inline constexpr base::Backoff kItemBackoff{std::chrono::seconds(10), std::chrono::minutes(10)};

// An item or a pod that we tried to make go. The entry lasts for as long as it is still there.
struct Retry {
  std::string cause;
  bool waiting = true;   // It is in back-off, and others take its place.
  bool counted = false;  // The runtime has said once that it removed it.
  base::Backoff backoff = kItemBackoff;
};

// How far the procedure of --restart-kubelet has come.
struct RecoveryProgress {
  static constexpr int kMostReports = 3;

  bool allowed = true;  // False after one has ended, until the next may begin.
  int restarts = 0;
  bool sidecars_stopped = false;
  int reports = 0;  // Rounds of them: more pods may settle during one.
  bool unstarted_stopped = false;
  std::uint64_t fingerprint = 0;  // Of the runtime's items before the last restart.
  // The pods that the API had ended before the last restart, each with its Pod::phase_version. A
  // fresh list has yet to show that none was live again when the new kubelet started.
  TextMap<std::string, std::optional<std::uint64_t>> ended_before;
};

struct Carryover {
  // Lists that were pressed and have not yet reached the low watermark.
  PerList<bool> pressed;
  // Lists from which spared items have had to go, and that are still `high`.
  PerList<bool> critical;
  // The protected namespaces that were the largest holders when the cycle began. Another must not
  // lose its protection just because those have been pruned.
  std::optional<PerList<std::vector<std::string>>> largest_holders;
  // A round of this cycle has ended early, because the lists fitted again.
  bool made_room = false;
  TextMap<std::string, Retry> retries;  // By id.
  // The UIDs of the pods that this cycle has evicted.
  TextSet<std::string> evicted;
  // The UIDs that a recent consistent list showed to be due for deletion.
  TextSet<std::string> deletable;
  // The operator has been told that --assume-finished is ignored. A fault must not revive it.
  bool api_was_trusted = false;

  RecoveryProgress recovery;
  // UIDs of pods that the kubelet has only ever known as finished or gone, so never starts.
  TextSet<std::string> ended_for_kubelet;

  // Null unless that id is in back-off.
  [[nodiscard]] const Retry* Waiting(std::string_view id) const {
    const auto found = retries.find(id);
    return found != retries.end() && found->second.waiting ? &found->second : nullptr;
  }
};

}  // namespace guard
