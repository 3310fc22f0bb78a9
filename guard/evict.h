// Carries out a plan's evictions. This is the one place that stops what is running.
#pragma once

#include "guard/means.h"

namespace guard {

void Evict(const Means& means, const Observation& observation, const Plan& plan);

}  // namespace guard
