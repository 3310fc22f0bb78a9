// What to remove, and in what order. `inspect`, a dry run and the daemon all show this one value.
#pragma once

#include <string>
#include <vector>

#include "guard/core/facts.h"
#include "guard/core/pressure.h"
#include "guard/core/terminated.h"
#include "guard/core/verdict.h"

namespace guard {

// One container, or one sandbox with the containers in it.
struct Step {
  ListKind list;
  Index item;

  bool operator==(const Step&) const = default;
};

// What the rounds before this one leave to it.
struct Carryover {
  // Lists that were pressed and have not yet reached the low watermark.
  PerList<bool> pressed;
  // Ids that failed to go. Others take their place.
  TextSet<std::string> resting;
  // A fresh API list can be had now. Pods that look gone get no step until one confirms them, but
  // hold their place in the order so that nobody else pays for them: unless the kubelet is blind
  // and no list can be had.
  bool can_confirm = false;
};

// It points into the observation that it was made from.
struct Plan {
  Marks marks;
  Level level = Level::kOk;
  PerList<bool> pressed;
  Facts facts;
  Verdicts verdicts;
  std::vector<Step> steps;
  PerList<std::vector<bool>> planned;    // For each item, whether a step takes it.
  std::vector<Index> evictions;          // Pods. Only a plan with no steps carries them out.
  std::optional<Terminated> terminated;  // Nothing without the API.
  std::vector<const ApiPod*> deletions;
  PerList<Measure> after;
  Sizes reclaimable;
  // The level is high, and a fresh list is all that the next steps are waiting for.
  bool only_unconfirmed = false;
  bool wants_fresh_list = false;
};

Plan MakePlan(const Observation& observation, const Policy& policy,
              const Carryover& carryover = {});

}  // namespace guard
