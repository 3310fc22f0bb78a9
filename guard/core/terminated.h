// Terminated pods in the API, against this node's threshold.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "guard/core/facts.h"
#include "guard/core/policy.h"

namespace guard {

struct Surplus {
  const ApiPod* pod;
  bool due;  // Otherwise it is too young, or still runs, and only holds its place.
};

struct Terminated {
  std::vector<const ApiPod*> pods;
  std::uint64_t threshold = 0;
  std::vector<Surplus> surplus;  // In the order that they would go.

  [[nodiscard]] bool over() const { return pods.size() > threshold; }
};

// For an API view that counts. Nothing if there is no threshold: the Node states no capacity.
std::optional<Terminated> FindTerminated(const Observation& observation, const Facts& facts,
                                         const Policy& policy);

}  // namespace guard
