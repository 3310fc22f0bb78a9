// What the operator should do next. A command that removes is named only if a plan with its flags
// frees more than this one does.
#pragma once

#include <string>
#include <vector>

#include "guard/plan/plan.h"

namespace guard {

struct Advice {
  std::string why;
  std::string command;  // What follows "cri-guard". Empty if the step is in `why`.
};

// First the step that ends the trouble, if there is one. Then what explains it, and the rest.
std::vector<Advice> Advise(const Plan& plan, const Policy& policy);

// For what the plan holds back, and for the lists that it leaves at `high` or `over`.
std::vector<Advice> AdviseOnTheRest(const Plan& plan, const Policy& policy, const State& state);

// "12 sandboxes (3.0 MiB) cannot be removed: CAUSE. NEXT STEP"
std::string Explain(const Stuck& stuck);

}  // namespace guard
