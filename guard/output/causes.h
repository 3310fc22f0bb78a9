// Says which workloads fill the lists, and what their owners can do.
#pragma once

#include <span>

#include "guard/explain/remedies.h"
#include "guard/output/document.h"

namespace guard::output {

// "CronJob ci/report", or "pods ci/build-*".
std::string WorkloadName(const Cause& cause);
// "annotation note, 244.1 KiB a pod"; empty if no field stands out.
std::string HeaviestField(const Cause& cause);
// "CronJob ci/report with 16.5 MiB of the sandbox list (annotation note, 244.1 KiB a pod)"
std::string Sentence(const Cause& cause);
// "CronJob ci/report holds 92% of the sandbox list, in 70 pods (annotation note, 244.1 KiB a pod)."
std::string Blame(const Cause& cause, const Sizes& whole);

// `whole` is the size of each list, of which a cause has its share.
Document Describe(std::span<const Cause> causes, const Sizes& whole);
void PrintCauses(std::span<const Cause> causes, const Sizes& whole, bool with_remedies);

}  // namespace guard::output
