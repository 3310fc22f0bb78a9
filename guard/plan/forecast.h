// What a dry run and `inspect` show. It is never carried out.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

// `plan` itself, unless it has a recovery to do first. Then it is the plan for the node as that
// recovery would leave it, with the same items in the same places.
// `policy` must be the one that `plan` was made with.
Plan Forecast(Plan plan, const Policy& policy, const State& state = {});

}  // namespace guard
