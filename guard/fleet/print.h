// What `fleet` and `weigh` print.
#pragma once

#include "guard/fleet/manifest.h"
#include "guard/fleet/survey.h"

namespace guard::fleet {

void PrintFleet(const Survey& survey, const Settings& settings);
void PrintWeights(const Manifests& manifests, const Options& options, const Settings& settings);

inline bool TooHeavy(const Workload& workload, const Options& options) {
  return options.max_pod_bytes > 0 && workload.heavier() > options.max_pod_bytes;
}

}  // namespace guard::fleet
