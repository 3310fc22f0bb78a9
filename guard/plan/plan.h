// What to remove, and in what order. `inspect`, a dry run and the daemon all show this one value.
#pragma once

#include <string>
#include <vector>

#include "guard/plan/recovery.h"
#include "guard/plan/stuck.h"
#include "guard/plan/terminated.h"
#include "guard/rules/pod_index.h"
#include "guard/rules/pressure.h"
#include "guard/rules/verdict.h"

namespace guard {

// One container, or one sandbox with the containers in it.
struct Step {
  ListKind list;
  Index item;

  bool operator==(const Step&) const = default;
};

// It points into the observation that it was made from.
struct Plan {
  Watermarks marks;
  Level level = Level::kOk;
  PerList<bool> pressed;
  PerList<bool> critical;                             // Spared items of that list go too.
  PerList<std::vector<std::string>> largest_holders;  // As in Carryover.
  PodIndex index;
  Verdicts verdicts;
  std::vector<Step> steps;
  std::size_t steps_to_fit = 0;  // So many of the first bring both lists under the limit, or 0.
  PerList<std::vector<bool>> spared;   // For each item, whether it is removable but goes last.
  PerList<std::vector<bool>> planned;  // For each item, whether a step takes it.
  std::vector<bool> own_step;          // For each container, whether it goes before its sandbox.
  PerList<std::vector<bool>> evicted;  // Whether it goes with an evicted pod instead.
  std::vector<Index> evictions;        // Pods. Only a plan with no steps carries them out.
  std::size_t evictions_over_cap = 0;
  Recovery recovery;
  std::vector<Stuck> stuck;
  std::optional<Terminated> terminated;  // Nothing without the API.
  std::vector<const ApiPod*> deletions;
  PerList<Measure> after;
  Sizes reclaimable;
  // The level is high, and a fresh list is all that the next steps are waiting for.
  bool only_unconfirmed = false;
  bool wants_fresh_list = false;

  // While a recovery has more to do, the plan that would follow it, and the pods that that one
  // points to.
  std::shared_ptr<const Plan> after_recovery;
  std::shared_ptr<const ApiPods> api_pods;

  // What would go, once everything that must come first is done.
  [[nodiscard]] const Plan& forecast() const { return after_recovery ? *after_recovery : *this; }
  // Deletions from the API are a step of their own, after the cycle.
  [[nodiscard]] bool has_work() const {
    return !steps.empty() || !evictions.empty() || after_recovery;
  }
};

Plan MakePlan(const Observation& observation, const Policy& policy,
              const Carryover& carryover = {});

}  // namespace guard
