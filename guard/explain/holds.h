// What a setting asks for and a plan holds back: what holds it, and for how long.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "guard/plan/plan.h"

namespace guard {

// Each is a sentence or more. They are about the budget, the lightest items, deletions and
// recoveries.
std::vector<std::string> Holds(const Plan& plan, const Policy& policy, const State& state);

// The items that stay because they are spared, in the lists from which more should go. Or empty.
std::string SparedItems(const Plan& plan, const Policy& policy);

// "--terminated-pod-min-age, for 9m12s more"; empty for a pod that is due.
std::string HoldOf(const Surplus& pod, base::Time now);
// The same for all of them, as a sentence. Empty if all are due.
std::string HeldPods(std::span<const Surplus> surplus, base::Time now);

}  // namespace guard
