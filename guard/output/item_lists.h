// `inspect containers` and `inspect pods`: crictl's columns, plus size and verdict.
#pragma once

#include "guard/output/document.h"
#include "guard/plan/plan.h"

namespace guard::output {

// The items are shown as they are in `runtime`, and their verdicts as in `forecast`.
void PrintItems(const cri::Snapshot& runtime, const Plan& forecast, ListKind list,
                const Settings& settings);

absl::Status CheckNamePattern(std::string_view pattern);
// One entry of those lists.
Document DescribeItem(const cri::Snapshot& runtime, const Plan& forecast, Step item);

}  // namespace guard::output
