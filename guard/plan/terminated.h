// Terminated pods in the API, against this node's threshold.
#pragma once

#include "guard/rules/analysis.h"

namespace guard {

struct Surplus {
  const ApiPod* pod;
  bool due;  // Otherwise it is too young, or still runs, and only holds its place.
};

struct Terminated {
  std::vector<const ApiPod*> pods;
  std::uint64_t threshold = 0;
  // Finished and deleted, but still there. They do not count, since deleting them does nothing.
  std::vector<const ApiPod*> held_by_finalizer;

  [[nodiscard]] bool over() const { return pods.size() > threshold; }
};

struct Deletions {
  std::vector<const ApiPod*> pods;
  base::Moment confirmed_until;  // The consistent list that chose them is then too old.
  bool awaits_list = false;      // More are due, if a consistent list agrees.
};

// The API must be trusted. Nothing if there is no threshold: the Node states no capacity.
std::optional<Terminated> FindTerminated(const ApiView& api, const Policy& policy);

// The pods over the threshold, in the order that they would go.
std::vector<Surplus> ChooseSurplus(Terminated terminated, const PodIndex& index,
                                   const Policy& policy, base::Time now);

Deletions PlanDeletions(const Analysis& node, const Terminated& terminated, const Policy& policy,
                        const State& state);

}  // namespace guard
