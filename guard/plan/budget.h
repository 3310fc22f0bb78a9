// The budget for dead items, which holds at any level.
#pragma once

#include "guard/plan/selection.h"

namespace guard {

// It counts against the budget: a container that has exited or can never start, or a stopped
// sandbox that holds none. `gone` marks the items to leave out, and may be empty.
bool CountsAsDead(const Analysis& node, Step item, const PerList<std::vector<bool>>& gone);
std::uint64_t CountDead(const Analysis& node, const PerList<std::vector<bool>>& gone);

// Before any step.
Budget BudgetOf(const Analysis& node, const Policy& policy);

// Takes what is beyond the two --maximum-dead-containers limits.
void TrimToBudget(const Policy& policy, const Plan& plan, Selection& selection);

}  // namespace guard
