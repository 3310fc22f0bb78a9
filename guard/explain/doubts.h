// Says why an item is kept, and what makes it go.
#pragma once

#include <string>

#include "guard/plan/plan.h"

namespace guard {

// Of several items that are kept for that reason. An orphaned pod has its doubt instead.
std::string_view MeaningOf(Reason reason);

// Doubt::kNoDoubt unless the item is orphaned.
Doubt DoubtOf(const Analysis& node, Step item);

// `level` is the one that a plain prune would leave.
std::string Explain(Doubt doubt, const Observation& observation, Level level);

}  // namespace guard
