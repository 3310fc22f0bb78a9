// What to remove, and in what order. `inspect`, a dry run and the daemon all show this one value.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <vector>

#include "guard/core/facts.h"
#include "guard/core/pressure.h"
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
  absl::flat_hash_set<std::string, TextHash, std::equal_to<>> resting;
  // A fresh API list can be had. Pods that look gone then hold their place in the order, so that
  // nobody else pays for them, but get no step until that list confirms them.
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
  PerList<std::vector<bool>> planned;  // For each item, whether a step takes it.
  PerList<Measure> after;
  Sizes reclaimable;
  bool wants_fresh_list = false;
};

Plan MakePlan(const Observation& observation, const Policy& policy,
              const Carryover& carryover = {});

}  // namespace guard
