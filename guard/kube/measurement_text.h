// A measurement as text. It goes into the condition because a guard may write nothing else of its
// Node.
#pragma once

#include "guard/node/measurement.h"

namespace guard::kube {

// "[containers=1 sandboxes=2 limit=16777216 dead=3 budget=1000 terminated-threshold=110]"
std::string FormatMeasurement(const Measurement& measurement);
// Nothing unless the message ends in one.
std::optional<Measurement> MeasurementIn(std::string_view message);

}  // namespace guard::kube
