// What `fleet` and `weigh` print.
#pragma once

#include "guard/fleet/manifest.h"
#include "guard/fleet/survey.h"

namespace guard::fleet {

void PrintFleet(const Survey& survey, const Settings& settings);
void PrintWeights(const Manifests& manifests, const Options& options, const Settings& settings);

}  // namespace guard::fleet
