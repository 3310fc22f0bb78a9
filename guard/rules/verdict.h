// Which items are provably dead, and why the others are kept. docs/safety.md has the rules.
#pragma once

#include "guard/rules/evidence.h"
#include "guard/rules/reason.h"

namespace guard {

struct Verdict {
  Reason reason = Reason::kForeign;
  // For a superseded item, the newer one that the kubelet goes by. kNone where the item's whole
  // pod is removable, and so needs no record.
  Index superseded_by = kNone;
};

struct Verdicts : PerList<std::vector<Verdict>> {
  // For an exited container, a number that it shares with those of the same pod and name.
  std::vector<Index> series_of_container;
  Index series = 0;
  // For each pod, whether the kubelet has only ever known it as finished or gone.
  std::vector<bool> ended_for_kubelet;
  // For each pod, why it is orphaned, if it is.
  std::vector<Doubt> doubts;
  // For the newest run of a container in a finished pod, the runs that must go before it. A kubelet
  // that starts takes the newest run that is left for the result, and writes that to the API.
  Groups earlier_runs;
  // As EvidenceOfSight gives it.
  std::string_view evidence_of_sight;
  // Why the API's pod list cannot be trusted; empty if it can.
  std::string api_untrusted_reason;
};

Verdicts Classify(const Observation& observation, const PodIndex& index, const Policy& policy,
                  const State& state);

}  // namespace guard
