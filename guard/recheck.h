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

  enum class Contents : std::uint8_t {
    kChanged,   // It must stay.
    kAsJudged,  // It holds nothing but containers that were judged removable.
    kTooMany,   // The runtime cannot list them in one reply.
  };
  absl::StatusOr<Contents> Sandbox(Index sandbox);

  absl::StatusOr<bool> Empty(Index sandbox);

 private:
  absl::StatusOr<bool> StillStopped(Index pod);

  cri::Runtime& runtime_;
  const Observation& observation_;
  const Plan& plan_;

  std::mutex mutex_;
  base::Steady::time_point ready_until_;
  bool ready_complete_ = false;
  TextSet<std::string> ready_pods_;
};

}  // namespace guard
