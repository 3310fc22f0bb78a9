// What the API server says of this node and its pods.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/text_map.h"
#include "guard/node/measurement.h"

namespace guard {

using base::TextMap;
using base::TextSet;

// A pod's controller. Both are empty for a bare pod.
struct Owner {
  std::string kind;
  std::string name;
  bool only_replaces = false;  // It reads no result from a pod that has ended.
};

// Why a pod failed before it had any container, as the kubelet says it.
struct Rejection {
  // Whoever may write a status chooses the two texts.
  static constexpr std::size_t kLongestReason = 64;
  static constexpr std::size_t kLongestMessage = 200;

  std::string reason;  // OutOfcpu, NodeAffinity and so on.
  std::string message;
};

enum class Phase : std::uint8_t { kPending, kRunning, kSucceeded, kFailed, kUnknown };

enum class RestartPolicy : std::uint8_t { kAlways, kOnFailure, kNever };

// Restarts a container whose exit code is, or is not, one of these.
struct RestartRule {
  bool in = false;
  std::vector<std::int32_t> codes;
};

struct ContainerSpec {
  enum class Role : std::uint8_t { kInit, kSidecar, kRegular, kEphemeral };

  std::string name;
  std::string image;
  Role role = Role::kRegular;
  RestartPolicy restart = RestartPolicy::kAlways;  // Its own, or else its pod's.
  std::vector<RestartRule> rules;
};

// Who wrote a pod's phase, as far as its managedFields prove that.
enum class PhaseWriter : std::uint8_t { kUnknown, kKubelet, kOther };

// What the API server gives a pod that does not say for how long it tolerates a node that is down.
inline constexpr std::chrono::seconds kDefaultToleration{300};

// The few fields that we keep of a pod in the API.
struct ApiPod {
  std::string uid;
  std::string name;
  std::string pod_namespace;
  Phase phase = Phase::kUnknown;
  base::Time created_at;
  std::optional<base::Time> finished_at;  // Of the container that finished last.
  std::optional<base::Time> active_at;    // The latest other sign of life in its status.
  std::optional<base::Time>
      last_change_at;  // The latest start or end of a container in its status.
  std::string cause;   // Of a finished pod: Completed, Error, Evicted, OutOfcpu and so on.
  std::optional<Rejection> rejection;
  Owner owner;
  bool result_unread = false;  // Its controller may still need the pod as the record of a result.
  std::chrono::seconds grace{30};
  bool restarts_always = false;
  bool keep = false;
  bool deleting = false;
  bool mirror = false;
  bool critical = false;
  std::string finalizer;  // The first, if it has any.
  PhaseWriter phase_writer = PhaseWriter::kUnknown;
  std::uint64_t phase_version = 0;  // It changes whenever the phase is written.
  bool had_container = false;

  // The rest is known only until it has finished.
  std::vector<ContainerSpec> containers;  // Init containers come first, and ephemeral ones last.
  bool restart_rules_unknown = false;
  bool has_claims = false;  // For devices, which only the kubelet can release.
  bool has_ip = false;
  std::string resource_version;
  // From activeDeadlineSeconds. Without a startTime, it is the earliest that it can be.
  std::optional<base::Time> deadline;
  bool has_start_time = false;
  // For how long it tolerates a node that is not Ready. Nothing if for ever.
  std::optional<std::chrono::seconds> not_ready_toleration = kDefaultToleration;
  Sizes weight;  // What it adds to each list once it has started, by estimate.

  [[nodiscard]] bool may_finish() const {
    return std::ranges::any_of(containers, [](const ContainerSpec& each) {
      return each.role != ContainerSpec::Role::kEphemeral && each.restart != RestartPolicy::kAlways;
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

using ApiPods = TextMap<std::string, ApiPod>;  // By UID.

// The kubelet's loop that lists the runtime, as its Ready condition tells of it.
enum class Pleg : std::uint8_t { kUnknown, kHealthy, kUnhealthy };

// A guard writes its condition at least this often.
inline constexpr std::chrono::seconds kConditionHeartbeat{300};

inline constexpr const char* kCordonAnnotation = "cri-guard/cordoned";

// A Node's spec.unschedulable, and the annotation that --cordon sets with it.
struct Cordon {
  bool set = false;
  bool annotated = false;
  // managedFields do not show it to be ours alone: somebody may have lifted it and set it again.
  bool maybe_by_other = false;

  [[nodiscard]] bool ours() const { return set && annotated && !maybe_by_other; }
};

struct ApiNode {
  std::string name;
  std::string boot_id;
  std::optional<std::uint64_t> pod_capacity;
  std::string runtime;  // Its name, such as "containerd".
  std::string runtime_version;
  std::optional<std::int64_t> kubelet_minor_version;
  Pleg pleg = Pleg::kUnknown;
  bool silent = false;                   // Its kubelet has stopped reporting.
  std::optional<std::string> not_ready;  // Why, if it is not Ready.
  std::optional<base::Time> not_ready_since;
  base::Time read_at;
  Cordon cordon;
  std::string resource_version;
  std::optional<std::string> guard_condition;  // The reason of its CRIPressure.
  std::optional<base::Time> guard_heartbeat;   // When a guard last wrote that.
  std::optional<Measurement> measurement;      // What it wrote then.
};

struct ApiView {
  // Why this is not a complete list of the node's pods; empty if it is. Pods read before a failure
  // stay in `pods`, where they can only ever protect.
  std::string problem = "the API was not asked";
  bool fresh = false;      // A consistent list, requested after the runtime was read.
  bool broke_off = false;  // The API has sent pods that could not be read, and any may be live.
  // Why a consistent list has just failed, where this view is from a watch that still works.
  std::string list_problem;
  base::Duration retry_after{};  // What the server asked for when it refused a list.
  bool turned_off = false;
  std::optional<base::Moment> heard_at;  // When a watch last told of a change.
  ApiNode node{};
  std::shared_ptr<const ApiPods> pods = std::make_shared<const ApiPods>();

  [[nodiscard]] bool HasBoot(std::string_view boot_id) const {
    return !node.boot_id.empty() && node.boot_id == boot_id;
  }

  // Why this cannot be taken for the node of the machine with that boot id; empty if it can.
  [[nodiscard]] std::string WhyUntrusted(const std::string& boot_id) const {
    if (!problem.empty() || HasBoot(boot_id)) return problem;
    return "node " + node.name + " has boot id '" + node.boot_id +
           "' in the API, but this machine's is '" + boot_id +
           "'; check --node-name and --kubeconfig";
  }
};

}  // namespace guard
