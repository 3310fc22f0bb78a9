// Removable items that the operator would rather keep, while the node can afford that.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

// Where live pods alone hold a list above the low watermark, every pod would otherwise lose its
// logs as it ends.
inline constexpr std::chrono::minutes kGraceOnAFullNode{5};

// How long after its end that pod is kept, by --keep-failed and --keep-succeeded.
base::Duration GraceOf(const ApiPod& pod, const Policy& policy);

// For each list, the protected namespaces than which no other holds more.
PerList<std::vector<std::string>> ProtectedLargestHolders(const PodIndex& index,
                                                          const Policy& policy);

// `plan` must say which lists are pressed, and who their largest holders are.
class Sparing {
 public:
  Sparing(const Plan& plan, const Policy& policy);

  [[nodiscard]] bool Spares(Step step) const {
    return Protected(step) || Until(step) > plan_.seen.machine.now;
  }
  // The budget yields only to what somebody has asked for.
  [[nodiscard]] bool SparesFromBudget(Step step) const {
    return (!policy_.protected_by_default && Protected(step)) ||
           Until(step, {}) > plan_.seen.machine.now;
  }

  [[nodiscard]] bool Protected(Step step) const {
    return protected_[step.list][plan_.PodOf(step).pod_namespace];
  }
  // When its pod is no longer too young.
  [[nodiscard]] base::Time Until(Step step) const { return Until(step, least_grace_[step.list]); }

 private:
  [[nodiscard]] base::Time Until(Step step, base::Duration least_grace) const;

  const Plan& plan_;
  const Policy& policy_;
  PerList<std::vector<bool>> protected_;  // By namespace.
  PerList<base::Duration> least_grace_;
};

}  // namespace guard
