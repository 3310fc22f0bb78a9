// Removable items that the operator would rather keep, while the node can afford that.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

// How long after its end that pod is kept, by --keep-failed and --keep-succeeded.
base::Duration GraceOf(const ApiPod& pod, const Policy& policy);

// For each list, the protected namespaces than which no other holds more.
PerList<std::vector<std::string>> ProtectedLargestHolders(const PodIndex& index,
                                                          const Policy& policy);

// For a plan that has its verdicts.
class Sparing {
 public:
  Sparing(const Observation& observation, const Plan& plan, const Policy& policy);

  [[nodiscard]] bool Spares(Step step) const;
  // The count caps do not yield to a protection that nobody has asked for.
  [[nodiscard]] bool SparesFromCaps(Step step) const {
    return policy_.protected_by_default ? Young(step) : Spares(step);
  }

 private:
  [[nodiscard]] const Pod& PodOf(Step step) const {
    return plan_.index.pods[plan_.index.pod_of[step.list][step.item]];
  }
  [[nodiscard]] bool Young(Step step) const;

  const Observation& observation_;
  const Plan& plan_;
  const Policy& policy_;
  PerList<std::vector<bool>> protected_;  // By namespace.
};

}  // namespace guard
