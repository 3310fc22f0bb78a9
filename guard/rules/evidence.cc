#include "guard/rules/evidence.h"

#include <fmt/core.h>

#include <array>

namespace guard {
namespace {

// An earlier view, or the watch, has shown that the kubelet wrote its final phase.
bool SeenFinished(const Observation& observation, const ApiState& api, std::string_view uid) {
  return api.finished_by_kubelet.contains(uid) || observation.deleted_finished.contains(uid);
}

// For a pod of which that container may have run.
Doubt DoubtFromVolume(const Observation& observation, const Exit& exit, std::string_view uid) {
  if (!PodsFolderOf(exit.token_mount, uid)) return Doubt::kNoTokenVolume;
  // A waiting worker keeps its volumes, and a new worker gets no token for a deleted pod.
  switch (observation.TokenVolume(exit.token_mount)) {
    case Presence::kAbsent:
      return Doubt::kNoDoubt;
    case Presence::kPresent:
      return Doubt::kTokenVolumePresent;
    case Presence::kUnknown:
      break;
  }
  return Doubt::kPodsFolderHidden;
}

Doubt DoubtAboutDeleted(const Observation& observation, const PodIndex& index, Index pod) {
  // It stays so if no container ever started.
  Doubt doubt = Doubt::kNoDoubt;
  for (const Index i : index.of_pod.containers[pod]) {
    const cri::Container& container = observation.runtime.containers.items[i];
    if (container.state == cri::ContainerState::kCreated) continue;
    const Exit* exit = observation.ExitOf(container.id);
    if (exit == nullptr && doubt == Doubt::kNoDoubt) doubt = Doubt::kStatusUnread;
    if (exit == nullptr || !MayHaveRun(container, *exit)) continue;
    doubt = DoubtFromVolume(observation, *exit, index.pods[pod].uid);
    // A worker starts no container until it has all of the pod's volumes.
    if (doubt == Doubt::kNoDoubt) break;
  }
  return doubt;
}

}  // namespace

std::string_view Name(Doubt doubt) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"", "sandbox-ready", "phase-by-other", "phase-by-unknown", "token-volume-present",
       "no-token-volume", "pods-folder-hidden", "status-unread"});
  return kNames.at(static_cast<std::size_t>(doubt));
}

std::optional<std::string_view> PodsFolderOf(std::string_view mount, std::string_view uid) {
  const std::string below =
      fmt::format("/{}/volumes/kubernetes.io~projected/kube-api-access-", uid);
  const std::size_t at = mount.rfind(below);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view folder = mount.substr(0, at);
  const bool plain = folder.starts_with('/') && folder.ends_with("/pods") &&
                     mount.find('/', at + below.size()) == std::string_view::npos;
  return plain ? std::optional(folder) : std::nullopt;
}

bool NeedsExits(const Observation& observation, const ApiState& api, const Pod& pod) {
  return pod.from_api && pod.api == nullptr && pod.stopped() &&
         !SeenFinished(observation, api, pod.uid);
}

// A kubelet can hold a pod's old spec in a worker that waits for the next list of the runtime, or,
// if it started blind, in its queue of pods to add. Once it can list pods, it syncs that spec
// before it reads any later change, and runs again whatever has no record. It writes a final phase
// only after the pod's worker has ended, and a pod that never started has no record to lose.
Doubt DoubtAbout(const Observation& observation, const ApiState& api, const PodIndex& index,
                 Index pod) {
  const Pod& it = index.pods[pod];
  // A blind kubelet may still restart such a pod, even one that is deleted from the API.
  if (it.ready) return Doubt::kSandboxReady;
  if (it.api != nullptr && it.api->finished_by_kubelet()) return Doubt::kNoDoubt;
  if (SeenFinished(observation, api, it.uid)) return Doubt::kNoDoubt;
  if (it.api == nullptr) return DoubtAboutDeleted(observation, index, pod);
  return it.api->phase_writer == PhaseWriter::kOther ? Doubt::kPhaseByOther
                                                     : Doubt::kPhaseByUnknown;
}

}  // namespace guard
