// Chooses among the removable items: how many go, and in what order.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

// For a plan that has its verdicts: adds the steps, and what follows from them.
void PlanSteps(const Observation& observation, const Policy& policy, const Carryover& carryover,
               Plan& plan);

}  // namespace guard
