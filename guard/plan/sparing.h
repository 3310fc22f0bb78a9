// Removable items that the operator would rather keep, while the node can afford that.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

// How long after its end that pod is kept, by --keep-failed and --keep-succeeded.
base::Duration GraceOf(const ApiPod& pod, const Policy& policy);

// For each list, the protected namespaces than which no other holds more.
PerList<std::vector<std::string>> ProtectedLargestHolders(const PodIndex& index,
                                                          const Policy& policy);

// `plan` must say which lists are pressed, and who their largest holders are.
class Sparing {
 public:
  Sparing(const Plan& plan, const Policy& policy);

  [[nodiscard]] bool Spares(Step step) const;
  // The count caps do not yield to a protection that nobody has asked for.
  [[nodiscard]] bool SparesFromCaps(Step step) const {
    return policy_.protected_by_default ? Young(step) : Spares(step);
  }

 private:
  [[nodiscard]] bool Young(Step step) const;

  const Plan& plan_;
  const Policy& policy_;
  PerList<std::vector<bool>> protected_;  // By namespace.
};

}  // namespace guard
