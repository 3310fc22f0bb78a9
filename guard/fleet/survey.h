// Every node's lists, estimated from the API alone.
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
  Sizes bytes;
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
};

struct Survey {
  Watermarks marks;
  std::vector<NodeEstimate> nodes;  // The worst first.
  // Of the nodes that are at risk, or if none is, of all.
  std::vector<Cause> causes;
  Sizes bytes_of_causes;
  std::vector<std::string> notes;
};

absl::StatusOr<Survey> SurveyFleet(kube::Client& client, const Settings& settings);

}  // namespace guard::fleet
