// What one round did, and what a whole cycle did.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "guard/plan/removal.h"

namespace guard {

inline constexpr std::string_view kCameBack =
    "the runtime said that it removed the item, but still lists it";

inline constexpr std::string_view kCancelled =
    "cri-guard was stopped before the runtime answered, so the item may still be removed";

struct Outcome {
  std::vector<Removal> removed;
  std::vector<Failure> failures;
  // Ids, and why. They had changed since the plan was made, or someone else was removing them.
  std::vector<std::pair<std::string, std::string>> skipped;
  Recovery::Action recovery = Recovery::Action::kNothing;  // The one that was tried.
  int kubelet_restarts = 0;
  std::vector<PodResult> statuses_written;
  bool plan_done = false;    // Every step's item went.
  bool made_room = false;    // It ended after the steps that make the lists fit.
  bool interrupted = false;  // The runtime went away, or we were told to stop.
};

struct TerminatedCount {
  std::uint64_t count = 0;
  std::uint64_t threshold = 0;
};

struct CycleSummary {
  bool dry_run = false;
  PerList<Measure> before;
  PerList<Measure> after;  // In a dry run, the forecast.
  bool after_measured = true;
  Watermarks marks;
  std::vector<Removal> removed;
  std::vector<Failure> failures;
  int kubelet_restarts = 0;
  std::vector<PodResult> statuses_written;
  // These are from the last plan.
  std::vector<Stuck> stuck;
  std::string held_back;
  std::string api_untrusted_reason;
  bool only_unconfirmed = false;
  std::size_t evictions_over_cap = 0;
  std::optional<TerminatedCount> terminated;

  [[nodiscard]] Level level() const { return LevelOf(SizesOf(after), marks); }

  [[nodiscard]] Level level_before() const { return LevelOf(SizesOf(before), marks); }
  [[nodiscard]] bool acted() const {
    return !dry_run && (!removed.empty() || kubelet_restarts > 0);
  }

  // Takes over how the node stands. In a dry run, that is how the plan would leave it.
  void Describe(const Observation& observation, const Plan& plan, const Carryover& carryover);
  void Add(Outcome outcome);
};

}  // namespace guard
