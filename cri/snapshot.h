// What the runtime holds, as flat records. Their strings are views into the list's storage.
#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "cri/workload_labels.h"

namespace cri {

inline constexpr std::string_view kPodUidLabel = "io.kubernetes.pod.uid";
inline constexpr std::string_view kPodNameLabel = "io.kubernetes.pod.name";
inline constexpr std::string_view kPodNamespaceLabel = "io.kubernetes.pod.namespace";
inline constexpr std::string_view kContainerNameLabel = "io.kubernetes.container.name";
inline constexpr std::string_view kSourceAnnotation = "kubernetes.io/config.source";
inline constexpr std::string_view kKeepAnnotation = "cri-guard/keep";

// The values are those on the wire. One that CRI does not define is read as kUnknown.
enum class ContainerState : std::uint8_t { kCreated, kRunning, kExited, kUnknown };
enum class SandboxState : std::uint8_t { kReady, kNotReady, kUnknown };

std::string_view Name(ContainerState state);
std::string_view Name(SandboxState state);

// An item's longest label or annotation, where that is long enough to matter. Never its value.
struct HeavyEntry {
  static constexpr std::size_t kLeastBytes = 256;

  std::string_view key;
  std::uint32_t bytes = 0;
  bool label = false;

  bool operator==(const HeavyEntry&) const = default;
};

struct Container {
  std::string_view id;
  std::string_view sandbox_id;
  std::string_view name;
  std::string_view image;
  std::string_view pod_uid;
  std::string_view pod_name;
  std::string_view pod_namespace;
  std::uint32_t bytes = 0;  // Its share of the list reply, tag and length included.
  base::Time created_at;
  std::uint32_t attempt = 0;
  HeavyEntry heaviest;
  ContainerState state = ContainerState::kCreated;
  bool labelled = false;  // It has the labels that the kubelet gives.

  bool operator==(const Container&) const = default;
};

// Whom a container's first process ran as.
struct User {
  std::int64_t uid = 0;
  std::int64_t gid = 0;
  std::vector<std::int64_t> groups;
};

// How a container ended, from its status.
struct Exit {
  std::int32_t code = 0;
  std::string reason;
  std::string message;
  std::string image_ref;
  base::Time started_at;  // The epoch if it never started.
  base::Time finished_at;
  std::string token_mount;    // The host's path of what it had where a pod's token belongs.
  std::string message_mount;  // The same for its terminationMessagePath.
  // Its log, if the end of that stands in for an empty termination message.
  std::optional<std::string> fallback_log;
  std::string image;
  std::optional<User> user;

  // cri-dockerd gives a time before the epoch. A runtime that was killed during a start may have
  // no time, but only a process exits with 0.
  [[nodiscard]] bool started() const { return started_at > base::Time() || code == 0; }
};

struct Sandbox {
  std::string_view id;
  std::string_view pod_uid;
  std::string_view pod_name;
  std::string_view pod_namespace;
  std::string_view runtime_handler;
  base::Time created_at;
  std::uint32_t attempt = 0;
  std::uint32_t bytes = 0;
  SandboxState state = SandboxState::kReady;
  bool labelled = false;
  bool from_api = false;  // The kubelet got the pod from the API, not from a file.
  bool keep = false;
  HeavyEntry heaviest;
  LabelledWorkload<std::string_view> workload;

  bool operator==(const Sandbox&) const = default;
};

using Arena = std::pmr::monotonic_buffer_resource;

// The same record with its strings copied into `arena`.
Container CopyInto(Arena& arena, Container container);
Sandbox CopyInto(Arena& arena, Sandbox sandbox);

// How the runtime cuts a list that it streams.
struct Batches {
  std::uint64_t items = 0;       // In a full one. Zero if the whole list came in one.
  std::uint64_t most_bytes = 0;  // Of those that it sent, or refused to send, this time.
};

template <typename Item>
struct List {
  std::vector<Item> items;
  std::uint64_t bytes = 0;  // Of the whole reply, even if it was refused.
  bool complete = true;
  std::optional<std::uint64_t> runtime_limit;  // Stated by the runtime when it refuses.
  base::Duration duration{};                   // Of the call that the kubelet makes.
  std::optional<Batches> batches;              // Nothing unless a streaming call has answered.
  bool stream_failed = false;                  // The runtime has that call, but it broke off.
  bool recalled = false;                       // Some items are from an earlier reading.
  std::vector<std::shared_ptr<const void>> storage;
};

struct Snapshot {
  List<Container> containers;
  List<Sandbox> sandboxes;
};

}  // namespace cri
