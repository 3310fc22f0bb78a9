// Chooses among the removable items: how many go, and in what order.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

// Adds the steps, and the fields that go with them. `plan` must say which lists are pressed and
// critical, and who their largest holders are.
void PlanSteps(const Policy& policy, const Retries& retries, Plan& plan);

}  // namespace guard
