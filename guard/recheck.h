// The last look before a removal: does the runtime still show what the verdict rests on?
#pragma once

#include <mutex>
#include <optional>

#include "cri/runtime.h"
#include "guard/core/plan.h"

namespace guard {

// Each answer is an error if the runtime could not tell. May be used from several threads.
class Recheck {
 public:
  Recheck(cri::Runtime& runtime, const Observation& observation, const Plan& plan)
      : runtime_(runtime), observation_(observation), plan_(plan) {}

  // The container's status if it may go; nothing if it has changed, or has gone already.
  absl::StatusOr<std::optional<cri::Found<cri::Container>>> Container(Index container);

  // Whether the sandbox may go once its planned containers have.
  absl::StatusOr<bool> Sandbox(Index sandbox);

  absl::StatusOr<bool> Empty(Index sandbox);

 private:
  absl::StatusOr<bool> StillStopped(Index pod);

  cri::Runtime& runtime_;
  const Observation& observation_;
  const Plan& plan_;

  std::mutex mutex_;
  base::Steady::time_point ready_until_;
  bool ready_complete_ = false;
  absl::flat_hash_set<std::string, TextHash, std::equal_to<>> ready_pods_;
};

}  // namespace guard
