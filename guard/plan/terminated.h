// Terminated pods in the API, against this node's threshold.
#pragma once

#include "guard/rules/analysis.h"

namespace guard {

// Why a pod over the threshold is not deleted.
enum class Hold : std::uint8_t {
  kNothing,
  kMinimumAge,
  kKeepFailed,
  kKeepSucceeded,
  kRunning,
  kResultUnread
};
std::string_view Name(Hold hold);

struct Surplus {
  const ApiPod* pod;
  Hold hold = Hold::kNothing;  // With any other, it only keeps its place in the order.
  std::optional<base::Time> held_until;
  // It never ran, and its controller only replaces it. Nothing is lost with it.
  bool without_result = false;

  [[nodiscard]] bool due() const { return hold == Hold::kNothing; }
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
  base::Moment confirmed_until;  // The view that chose them is then too old.
  bool storm = false;            // Some have no result, and more of those may come each second.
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
