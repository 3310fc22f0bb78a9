// The workloads that fill the lists, from what each pod holds of them.
#pragma once

#include <span>
#include <vector>

#include "guard/rules/pod_index.h"

namespace guard {

// What one pod holds of one list. Its texts are views of what it was made from.
struct Share {
  std::string_view pod_namespace;
  std::string_view pod;
  std::string_view
      owner_kind;  // "Pod" for a bare one; empty where neither the API nor a label says.
  std::string_view owner_name;
  cri::HeavyEntry heaviest;  // Its bytes are those of all the pod's items.
  std::uint64_t bytes = 0;
  std::uint64_t recent_bytes = 0;
  std::uint32_t items = 0;
  std::uint32_t earlier_runs = 0;   // Items that a restart has left behind.
  std::uint32_t never_started = 0;  // Containers in the state Created.
  ListKind list = ListKind::kContainers;
  enum class Life : std::uint8_t { kLive, kFinished, kDeleted, kStopped } life = Life::kLive;
};

// Growth is what was created in this time, and is still there.
inline constexpr std::chrono::minutes kRecent{10};

struct Cause {
  // What most of its bytes are.
  enum class Pile : std::uint8_t {
    kLivePods,
    kFinishedPods,
    kDeletedPods,
    kRestarts,
    kNeverStarted
  };

  std::string pod_namespace;
  std::string owner_kind;
  std::string owner_name;
  std::string pattern;  // "build-*" for several owners, whose names share `owner_name`; or empty.
  ListKind list = ListKind::kContainers;
  std::uint64_t bytes = 0;
  std::uint64_t recent_bytes = 0;
  std::uint64_t pods = 0;
  std::uint64_t items = 0;
  Pile pile = Pile::kLivePods;
  // Of its heaviest pod.
  std::string pod;
  std::uint64_t pod_bytes = 0;
  std::uint64_t pod_items = 0;
  std::string field;  // As FieldName gives it; empty if none stands out.
  std::uint64_t field_bytes = 0;
};

// The `most` heaviest. The heaviest of the fuller list comes first, and then the others by weight.
std::vector<Cause> FindCauses(std::span<const Share* const> shares, std::size_t most);
// On this node, from what the runtime really holds.
std::vector<Cause> FindCauses(const Observation& observation, const PodIndex& index,
                              std::size_t most);

// The annotations in which the kubelet puts fields of a container's spec.
inline constexpr std::string_view kPreStopKey = "io.kubernetes.container.preStopHandler";
inline constexpr std::string_view kPortsKey = "io.kubernetes.container.ports";
inline constexpr std::string_view kMessagePathKey =
    "io.kubernetes.container.terminationMessagePath";

// As the pod's author knows it: "annotation note", "lifecycle.preStop".
std::string FieldName(const cri::HeavyEntry& entry, ListKind list);

}  // namespace guard
