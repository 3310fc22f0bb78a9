// How a pod has ended, worked out from its containers as the kubelet's getPhase does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "guard/rules/pod_index.h"

namespace guard {

struct ContainerResult {
  ContainerSpec spec;
  std::string id;  // Empty if it never ran.
  std::uint32_t attempt = 0;
  std::optional<Exit> exit;  // Nothing too for a sidecar that still runs.
};

struct PodResult {
  std::string uid;
  std::string pod_namespace;
  std::string name;
  Phase phase = Phase::kUnknown;
  std::string runtime;  // The scheme of its containers' ids, such as "containerd".
  std::vector<ContainerResult> containers;
};

// Of a phase that a result can have.
inline std::string_view Name(Phase phase) {
  return phase == Phase::kSucceeded ? "Succeeded" : "Failed";
}

// For each container name of the pod, the run with the highest attempt.
std::vector<Index> LatestRuns(const Observation& observation, const PodIndex& index, Index pod);

// For a pod that is live in the API. Nothing unless its outcome is settled: the kubelet would start
// nothing more in it, and only sidecars still run. Doubt means not settled.
std::optional<PodResult> SettledResult(const Observation& observation, const PodIndex& index,
                                       Index pod);

}  // namespace guard
