// Says which evidence an orphaned pod lacks, and what makes it go.
#pragma once

#include <string>

#include "guard/plan/plan.h"

namespace guard {

// Doubt::kNoDoubt unless the item is orphaned.
Doubt DoubtOf(const Analysis& node, Step item);

// `level` is the one that a plain prune would leave.
std::string Explain(Doubt doubt, const Observation& observation, Level level);

}  // namespace guard
