// Results for programs: JSON and YAML, in ASCII whatever bytes they hold.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "guard/core/pressure.h"
#include "guard/settings.h"

namespace guard::report {

using Document = nlohmann::ordered_json;

// As YAML unless JSON is asked for.
void Print(const Document& document, Output output);

Document Describe(const PerList<Measure>& lists);

}  // namespace guard::report
