// For a stopped pod that the API has finished or deleted: whether anything proves that the kubelet
// will not start it again. docs/safety.md says why each kind of evidence is proof.
#pragma once

#include "guard/rules/pod_index.h"
#include "guard/state/state.h"

namespace guard {

// Why the kubelet may still start such a pod.
enum class Doubt : std::uint8_t {
  kNoDoubt,
  kSandboxReady,
  // The pod is in the API.
  kPhaseByOther,
  kPhaseByUnknown,
  // The pod is deleted.
  kTokenVolumePresent,
  kNoTokenVolume,
  kPodsFolderHidden,
  kStatusUnread,
};

std::string_view Name(Doubt doubt);

// The kubelet's folder of pods, if `mount` is the token volume that it made for that pod.
std::optional<std::string_view> PodsFolderOf(std::string_view mount, std::string_view uid);

// The pod has stopped and is not in the API's view, so only its containers can show that it is
// over.
bool NeedsExits(const Observation& observation, const ApiState& api, const Pod& pod);

// This run or an earlier one may have had a process. Earlier runs may have been removed since.
inline bool MayHaveRun(const cri::Container& container, const Exit& exit) {
  return exit.started() || container.attempt > 0;
}

// The API must be trusted, and must have finished or deleted the pod.
Doubt DoubtAbout(const Observation& observation, const ApiState& api, const PodIndex& index,
                 Index pod);

}  // namespace guard
