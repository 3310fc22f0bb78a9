// Carries out a plan's removals of dead items from the runtime.
#pragma once

#include <cstdint>

#include "guard/means.h"

namespace guard {

enum class Ending : std::uint8_t {
  kDone,
  kCutShort,     // The plan is old, or removals are hanging: look at the node again.
  kInterrupted,  // The runtime went away, or we were told to stop.
};

// Past `stale_at` no removal starts, other than the first few.
Ending Execute(const Means& means, const Observation& observation, const Plan& plan,
               base::Steady::time_point stale_at);

}  // namespace guard
