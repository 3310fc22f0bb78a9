// Removable items that the operator would rather keep, while the node can afford that.
#pragma once

#include "guard/plan/pod_index.h"

namespace guard {

// How long after its end that pod is kept, by --keep-failed and --keep-succeeded.
base::Duration GraceOf(const ApiPod& pod, const Policy& policy);

class Sparing {
 public:
  Sparing(const Observation& observation, const PodIndex& index, const Policy& policy);

  // Whether that pod's items in that list are spared. `assumed` is for a pod whose result nobody
  // knows, which gets the longer grace.
  [[nodiscard]] bool Spares(ListKind list, Index pod, bool assumed) const;

 private:
  [[nodiscard]] bool Young(Index pod, bool assumed) const;

  const Observation& observation_;
  const PodIndex& index_;
  const Policy& policy_;
  PerList<std::vector<bool>> protected_;  // By namespace.
};

}  // namespace guard
