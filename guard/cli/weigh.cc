#include <algorithm>

#include "guard/cli/commands.h"
#include "guard/fleet/print.h"

namespace guard::cli {

Result Weigh(const Invocation& invocation) {
  const fleet::Options& options = invocation.settings.fleet;
  std::vector<std::string> files = options.files;
  files.insert(files.end(), invocation.operands.begin(), invocation.operands.end());
  if (files.empty())
    return base::Invalid("name a manifest with -f FILE, or use -f - to read standard input");
  ASSIGN_OR_RETURN(const fleet::Manifests manifests, fleet::WeighManifests(files, options));
  fleet::PrintWeights(manifests, options, invocation.settings);
  const bool too_heavy = std::ranges::any_of(manifests.workloads, [&](const fleet::Workload& each) {
    return fleet::TooHeavy(each, options);
  });
  if (too_heavy) return Exit::kFinding;
  const bool unsure = std::ranges::any_of(
      manifests.skipped, [&](const fleet::Skipped& each) { return fleet::Fails(each, options); });
  return unsure ? Exit::kFailed : Exit::kWell;
}

}  // namespace guard::cli
