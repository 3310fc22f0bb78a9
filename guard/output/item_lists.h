// `inspect containers` and `inspect pods`: crictl's columns, plus size and verdict.
#pragma once

#include "guard/output/document.h"
#include "guard/plan/plan.h"

namespace guard::output {

void PrintItems(const Observation& observation, const Plan& plan, ListKind list,
                const Settings& settings);

absl::Status CheckNamePattern(std::string_view pattern);
// One entry of those lists.
Document DescribeItem(const Observation& observation, const Plan& plan, Step item);

}  // namespace guard::output
