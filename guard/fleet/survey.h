// Every node's lists, from the API alone: as its guard has measured them, or else by estimate.
#pragma once

#include <string>
#include <vector>

#include "guard/explain/causes.h"
#include "guard/explain/storms.h"
#include "guard/kube/client.h"
#include "guard/settings.h"

namespace guard::fleet {

struct NodeEstimate {
  ApiNode node;
  bool measured = false;  // `bytes`, `dead_items` and the three limits are its guard's.
  Sizes bytes;
  std::uint64_t limit = 0;
  std::uint64_t dead_items = 0;
  std::optional<std::uint64_t> budget;
  std::optional<std::uint64_t> terminated_threshold;
  Sizes bytes_of_pods;  // What the pods in the API add up to.
  Sizes items;
  PerList<std::vector<std::uint32_t>> item_bytes;  // For each pod, the mean of its items.
  std::uint64_t live_pods = 0;
  std::uint64_t terminated_pods = 0;
  // Containers that the kubelet counts and no pod accounts for. Nothing if it was not asked.
  std::optional<std::uint64_t> left_behind;
  Level level = Level::kOk;
  bool blind = false;
  bool guarded = false;
  std::vector<Cause> causes;
  std::vector<Storm> storms;

  [[nodiscard]] bool at_risk() const { return blind || level != Level::kOk; }
  [[nodiscard]] bool in_storm() const { return !storms.empty() && storms.front().goes_on; }
  [[nodiscard]] bool over_budget() const { return budget && dead_items > *budget; }
  [[nodiscard]] bool over_threshold() const {
    return terminated_threshold && terminated_pods > *terminated_threshold;
  }
  [[nodiscard]] bool needs_attention() const {
    return at_risk() || in_storm() || over_budget() || over_threshold();
  }
};

struct Survey {
  std::vector<NodeEstimate> nodes;  // The worst first.
  // Of the nodes that are at risk; if none is, of those that need attention; or else of all.
  std::vector<Cause> causes;
  Sizes bytes_of_causes;
  std::vector<std::string> notes;
};

absl::StatusOr<Survey> SurveyFleet(kube::Client& client, const Settings& settings);

}  // namespace guard::fleet
