// Carries out a plan through the gate. Each kind of work is in the file of its name.
#pragma once

#include <span>
#include <stop_token>

#include "guard/engine/gate.h"
#include "guard/engine/state.h"

namespace guard {

// How long one plan is followed before the node is read again. From 1.7 containerd lists all its
// containers for each removal, so a large prune takes minutes.
inline constexpr std::chrono::seconds kPlanLife{10};

struct Executor {
  cri::Runtime& runtime;
  Gate& gate;
  base::Clock& clock;
  std::stop_token stop;
  // Hundreds of parallel removals time out. Dead items go at half to twice this many at a time.
  std::size_t width = 4;
  // A removal that takes longer than this is left to hang, and another starts beside it. With none,
  // everything is done in the calling thread.
  base::Duration patience{};

  enum class Ending : std::uint8_t { kDone, kMadeRoom, kCutShort, kRuntimeDown };
  // Dead items.
  [[nodiscard]] Ending Remove(const Observed& observed, const Plan& plan,
                              const Carryover& carryover) const;
  // The next action of the plan's recovery.
  void Recover(const Observation& observation, const Plan& plan) const;
  // Running containers, many at a time, each with the whole of its pod's grace period.
  void StopContainers(const Observation& observation, const Plan& plan,
                      std::span<const Index> running, Reason reason) const;
  // Live pods.
  void Evict(const Observation& observation, const Plan& plan) const;
  // Terminated pods, from the API, none of them after `deadline`. Returns the pace to go on with.
  [[nodiscard]] base::Backoff Delete(std::span<const ApiPod> pods, std::uint32_t per_second,
                                     base::Backoff pace, base::Moment deadline) const;
};

}  // namespace guard
