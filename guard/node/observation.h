// Everything that a plan is made from, as values.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "cri/snapshot.h"
#include "guard/explain/workload.h"

namespace guard {

enum class Phase : std::uint8_t { kPending, kRunning, kSucceeded, kFailed, kUnknown };

enum class RestartPolicy : std::uint8_t { kAlways, kOnFailure, kNever };

// Restarts a container whose exit code is, or is not, one of these.
struct RestartRule {
  bool in = false;
  std::vector<std::int32_t> codes;
};

struct ContainerSpec {
  enum class Role : std::uint8_t { kInit, kSidecar, kRegular };

  std::string name;
  std::string image;
  Role role = Role::kRegular;
  RestartPolicy restart = RestartPolicy::kAlways;  // Its own, or else its pod's.
  std::vector<RestartRule> rules;
};

// Who wrote a pod's phase, as far as its managedFields prove that.
enum class PhaseWriter : std::uint8_t { kUnknown, kKubelet, kOther };

// The few fields that we keep of a pod in the API.
struct ApiPod {
  std::string uid;
  std::string name;
  std::string pod_namespace;
  Phase phase = Phase::kUnknown;
  base::Time created_at;
  std::optional<base::Time> finished_at;  // Of the container that finished last.
  std::optional<base::Time> active_at;    // The latest other sign of life in its status.
  std::optional<base::Time> reported_at;  // The latest start or end of a container in its status.
  std::string cause;  // Of a finished pod: Completed, Error, Evicted, OutOfcpu and so on.
  Owner owner;
  std::chrono::seconds grace{30};
  bool restarts_always = false;
  bool keep = false;
  bool deleting = false;
  bool mirror = false;
  bool of_job = false;
  bool critical = false;
  std::string finalizer;  // The first, if it has any.
  PhaseWriter phase_writer = PhaseWriter::kUnknown;
  std::uint64_t phase_version = 0;  // It changes whenever the phase is written.
  // These two are known only until it has finished. Init containers come first.
  std::vector<ContainerSpec> containers;
  bool restart_rules_unknown = false;
  bool had_container = false;

  [[nodiscard]] bool may_finish() const {
    return std::ranges::any_of(containers, [](const ContainerSpec& each) {
      return each.restart != RestartPolicy::kAlways;
    });
  }

  // An init container may have finished long before the pod failed.
  [[nodiscard]] base::Time age_start() const {
    return std::max(finished_at, active_at).value_or(created_at);
  }

  [[nodiscard]] bool finished() const {
    return phase == Phase::kSucceeded || phase == Phase::kFailed;
  }

  [[nodiscard]] bool finished_by_kubelet() const {
    return finished() && phase_writer == PhaseWriter::kKubelet;
  }
};

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    return absl::Hash<absl::string_view>()({text.data(), text.size()});
  }
};

template <typename Key, typename Value>
using TextMap = absl::flat_hash_map<Key, Value, TextHash, std::equal_to<>>;

template <typename Key>
using TextSet = absl::flat_hash_set<Key, TextHash, std::equal_to<>>;

using ApiPods = TextMap<std::string, ApiPod>;  // By UID.

// The kubelet's loop that lists the runtime, as its Ready condition tells of it.
enum class Pleg : std::uint8_t { kUnknown, kHealthy, kUnhealthy };

struct ApiNode {
  std::string name;
  std::string boot_id;
  std::optional<std::uint64_t> pod_capacity;
  std::string runtime;  // Its name, such as "containerd".
  std::string runtime_version;
  std::optional<std::int64_t> kubelet_minor_version;
  Pleg pleg = Pleg::kUnknown;
  bool silent = false;  // Its kubelet has stopped reporting.
  base::Time read_at;
  std::optional<std::string> guard_condition;  // The reason of its CRIPressure.
};

// The kubelet's feature gate CRIListStreaming.
enum class StreamingGate : std::uint8_t { kUnknown, kNotSet, kOn, kOff };

// Which list calls the kubelet makes. As a finding, kAuto means that we cannot tell.
enum class KubeletLists : std::uint8_t { kAuto, kUnary, kStreaming };

struct Machine {
  std::string boot_id;
  base::Time booted_at;
  base::Time now;
  StreamingGate streaming_gate = StreamingGate::kUnknown;
};

struct ApiView {
  // Why this is not a complete list of the node's pods; empty if it is. Pods read before a failure
  // stay in `pods`, where they can only ever protect.
  std::string problem = "the API was not asked";
  // A consistent list, requested after the runtime was read.
  bool fresh = false;
  // Why the last consistent list failed, where this view is from a watch that still works.
  std::string list_problem;
  base::Duration retry_after{};  // What the server asked for when it refused a list.
  bool can_list = false;         // A fresh view may be asked for now.
  bool turned_off = false;
  ApiNode node{};
  std::shared_ptr<const ApiPods> pods = std::make_shared<const ApiPods>();
  // UIDs that an earlier fresh list lacked while the runtime had them. A UID never comes back.
  std::shared_ptr<const TextSet<std::string>> gone;
  // UIDs whose final phase the kubelet wrote, as earlier views and the watch have shown.
  std::shared_ptr<const TextSet<std::string>> seen_finished;

  [[nodiscard]] bool SeenFinished(std::string_view uid) const {
    return seen_finished && seen_finished->contains(uid);
  }

  // For a pod that is not in `pods`: whether that proves it gone.
  [[nodiscard]] bool Lacks(std::string_view uid) const {
    return fresh || (gone && gone->contains(uid));
  }

  [[nodiscard]] bool HasBootOf(const Machine& machine) const {
    return !node.boot_id.empty() && node.boot_id == machine.boot_id;
  }

  // Why this cannot be taken for the machine's own node; empty if it can.
  [[nodiscard]] std::string WhyUntrusted(const Machine& machine) const {
    if (!problem.empty() || HasBootOf(machine)) return problem;
    return "node " + node.name + " has boot id '" + node.boot_id +
           "' in the API, but this machine's is '" + machine.boot_id +
           "'; check --node-name and --kubeconfig";
  }
};

using cri::Exit;
using Exits = TextMap<std::string, Exit>;  // By container id.

// Of a file or folder.
enum class Presence : std::uint8_t { kUnknown, kPresent, kAbsent };

struct Observation {
  cri::Snapshot runtime;
  ApiView api;
  Machine machine;
  std::uint64_t limit_bytes = 0;
  // Only those that a verdict or a recovery may depend on.
  std::shared_ptr<const Exits> exits = std::make_shared<const Exits>();
  bool exits_missing = false;  // Some could not be read.
  // By path, those of deleted pods. They were looked for after the API was read.
  TextMap<std::string, Presence> token_volumes;
  std::string hidden_pods_folder;  // One in which we could not look.
  KubeletLists kubelet_lists_setting = KubeletLists::kAuto;
  KubeletLists kubelet_lists = KubeletLists::kUnary;
  std::string_view kubelet_lists_source;

  // A reply to the kubelet can be over the limit.
  [[nodiscard]] bool blind() const;
  // It would be, if it did not stream after all.
  [[nodiscard]] bool may_be_blind() const {
    return std::max(runtime.containers.bytes, runtime.sandboxes.bytes) > limit_bytes;
  }

  // Null if it was not read.
  [[nodiscard]] const Exit* ExitOf(std::string_view id) const {
    const auto found = exits->find(id);
    return found == exits->end() ? nullptr : &found->second;
  }

  [[nodiscard]] Presence TokenVolume(std::string_view path) const {
    const auto found = token_volumes.find(path);
    return found == token_volumes.end() ? Presence::kUnknown : found->second;
  }

  [[nodiscard]] bool complete() const {
    return runtime.containers.complete && runtime.sandboxes.complete;
  }
};

}  // namespace guard
