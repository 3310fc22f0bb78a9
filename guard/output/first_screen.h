// What is wrong, who caused it and what ends it, in 24 lines of 100 columns.
#pragma once

#include "guard/explain/causes.h"
#include "guard/explain/findings.h"
#include "guard/settings.h"

namespace guard::output {

// The first advice is always shown whole. With -o wide, so is all of it.
void PrintFirstScreen(const Plan& plan, std::span<const Finding> findings,
                      std::span<const Cause> causes, std::span<const Advice> advice,
                      const Settings& settings);

// A list is high, or dead items are over their budget: somebody has something to change.
bool HasPile(const Plan& plan);

}  // namespace guard::output
