// Items that a healthy node would not have: a kubelet that works never makes them, or soon removes
// them. Every item is either one of these, or needed by a pod, or within the budget's reach.
#pragma once

#include <map>

#include "guard/plan/plan.h"

namespace guard {

enum class LeftOver : std::uint8_t {
  kReadySandboxes,  // Of a pod that has several.
  kNeverStarted,    // Created containers, of a pod that has many.
  kLostSandbox,     // A container whose sandbox is gone, where the API cannot stand in for it.
  kDeletedPods,
  kOldSandboxes,  // Superseded ones.
  kKept,          // For a reason other than a pod's need of them.
};

// Of the kinds that there are enough of to matter. What the plan removes is left out.
std::map<LeftOver, std::vector<Step>> FindLeftOver(const Plan& plan);

}  // namespace guard
