// Everything that outlives a round, as one value, and the pure functions that advance it.
#pragma once

#include <string>
#include <vector>

#include "base/backoff.h"
#include "cri/reader.h"
#include "guard/engine/exit_reader.h"
#include "guard/engine/outcome.h"
#include "guard/plan/trend.h"

namespace guard {

inline constexpr std::chrono::minutes kBetweenRecoveries{10};

// How far the cycle that is under way has come.
struct CycleProgress {
  base::Moment removed_at;                // When it last got somewhere, or else when it began.
  std::optional<base::Time> known_until;  // Items created later came after its last removal.
  std::uint64_t least_bytes = UINT64_MAX;
  int futile_rounds = 0;
  bool plan_done = false;  // The last plan was carried out to its end.
  bool given_up = false;   // It only measures once more.
};

struct State {
  // The runtime.
  std::string socket;  // Empty until one has answered.
  cri::ReadMemory reads;
  ExitMemory exits;
  Trend trend;
  base::Moment measured_at;  // When the last cycle ended.

  // The API.
  // These two are as in ApiView.
  std::shared_ptr<const TextSet<std::string>> gone;
  std::shared_ptr<const TextSet<std::string>> seen_finished =
      std::make_shared<const TextSet<std::string>>();
  bool list_wanted = false;
  base::Moment next_list;
  std::string list_problem;
  std::vector<ApiPod> deletions;  // Those of the last plan.
  base::Moment deletions_until;   // The list that chose them is then too old.
  base::Backoff deletion_pace{std::chrono::seconds(1), std::chrono::seconds(30)};

  // The kubelet.
  base::Moment restarted_at;
  base::Moment next_recovery;

  Carryover carryover;
  CycleProgress cycle;
};

// An observation, with what the reader learned while it made it.
struct Observed {
  Observation observation;
  cri::ReadMemory reads;
  ExitMemory exits;
  bool listed = false;  // A consistent list was asked for, whether or not it came.
  base::Moment ended_at;
  base::Duration took{};
};

// Whether this cycle still carries out that plan.
bool GoesOn(const CycleProgress& cycle, const Plan& plan);

State BeginCycle(State state, base::Moment now);
State Advance(State state, const Observed& observed, const Plan& plan, const Outcome& outcome,
              base::Moment now);
// For an outcome that no observation goes with.
State Advance(State state, const Outcome& outcome, base::Moment now);
// `result` is null if the runtime could not be read.
State EndCycle(State state, const CycleSummary* result, base::Moment began, base::Moment now);

}  // namespace guard
