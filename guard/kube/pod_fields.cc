#include "guard/kube/pod_fields.h"

#include <algorithm>

#include "base/text.h"

namespace guard::kube {
namespace {

using base::Consume;

Phase ParsePhase(std::string_view text) {
  if (text == "Pending") return Phase::kPending;
  if (text == "Running") return Phase::kRunning;
  if (text == "Succeeded") return Phase::kSucceeded;
  return text == "Failed" ? Phase::kFailed : Phase::kUnknown;
}

// A policy that we do not know may restart anything.
RestartPolicy ParseRestart(std::string_view text) {
  if (text == "Never") return RestartPolicy::kNever;
  return text == "OnFailure" ? RestartPolicy::kOnFailure : RestartPolicy::kAlways;
}

// No more than can be added to a time.
std::chrono::seconds WholeSeconds(const std::string& text) {
  return std::chrono::seconds(
      std::clamp<std::int64_t>(base::ParseInteger(text).value_or(0), 0, INT32_MAX));
}

void ReadMetadata(std::string_view key, const std::string& value, ApiPod& pod) {
  if (key == "uid") pod.uid = value;
  if (key == "name") pod.name = value;
  if (key == "namespace") pod.pod_namespace = value;
  if (key == "creationTimestamp") pod.created_at = base::ParseTime(value).value_or(base::Time());
  if (key == "annotations/cri-guard/keep") pod.keep = value == "true";
  if (key == "annotations/kubernetes.io/config.mirror") pod.mirror = true;
  // For as long as their job lasts, Volcano and Kubeflow run a finished pod again if it is missing.
  if ((key == "labels/workflows.argoproj.io/completed" && value == "false") ||
      key == "labels/volcano.sh/job-name" || key == "labels/training.kubeflow.org/job-name")
    pod.result_unread = true;
  if (key == "deletionTimestamp") pod.deleting = true;
  if (key == "finalizers" && pod.finalizer.empty()) pod.finalizer = value;
}

void ReadStatus(std::string_view key, const std::string& value, ApiPod& pod) {
  if (key.ends_with("/startedAt") || key.ends_with("/finishedAt"))
    pod.last_change_at = std::max(pod.last_change_at, base::ParseTime(value));
  if (key == "podIP") pod.has_ip = !value.empty();
  if (key.starts_with("extendedResourceClaimStatus/")) pod.has_claims = true;
  if (key == "phase") {
    pod.phase = ParsePhase(value);
  } else if (key == "reason") {
    pod.cause = value.substr(0, Rejection::kLongestReason);
  } else if (key.ends_with("/containerID")) {
    pod.had_container = pod.had_container || !value.empty();
  } else if (key.ends_with("Statuses/state/terminated/reason")) {
    if (value == "ContainerStatusUnknown" && pod.cause.empty()) pod.cause = value;
  } else if (key.ends_with("Statuses/state/terminated/finishedAt")) {
    pod.finished_at = std::max(pod.finished_at, base::ParseTime(value));
  } else if (key.ends_with("/startedAt") || key.ends_with("/finishedAt") || key == "startTime") {
    pod.active_at = std::max(pod.active_at, base::ParseTime(value));
  }
}

}  // namespace

void PodFields::Value(std::string_view path, const std::string& value) {
  Fields::Value(path, value);
  if (!Consume(path, pod_path_)) return;
  open_.phase_owner.Value(path, value);
  shape_.Value(path, value);
  if (path == "/metadata/resourceVersion") open_.resource_version = value;
  if (path == "/status/startTime") open_.started_at = base::ParseTime(value);
  if (path == "/status/reason") open_.rejection.reason = value.substr(0, Rejection::kLongestReason);
  if (path == "/status/message")
    open_.rejection.message = value.substr(0, Rejection::kLongestMessage);
  // The kubelet clears an evicted pod, whose status may then have no container id and no time.
  if (path.ends_with("tate/terminated/exitCode") ||
      (path.ends_with("Statuses/restartCount") && value != "0"))
    open_.may_have_run = true;
  if (path == "/status/conditions/type") open_.condition = value;
  if (path == "/status/conditions/lastTransitionTime")
    open_.condition_changed = base::ParseTime(value);
  if (Consume(path, "/metadata/")) {
    open_.owner.Value(path, value);
    return ReadMetadata(path, value, open_.pod);
  }
  if (Consume(path, "/spec/")) return ReadSpec(path, value);
  if (Consume(path, "/status/")) return ReadStatus(path, value, open_.pod);
}

void PodFields::ReadSpec(std::string_view key, const std::string& value) {
  constexpr std::int64_t kSystemCritical = 2'000'000'000;
  const auto number = [&] { return base::ParseInteger(value).value_or(0); };
  if (key == "restartPolicy") open_.pod_restart = ParseRestart(value);
  if (key == "restartPolicy") open_.pod.restarts_always = value == "Always";
  if (key == "priority") open_.pod.critical = number() >= kSystemCritical;
  if (key == "terminationGracePeriodSeconds")
    open_.pod.grace = std::chrono::seconds(std::max<std::int64_t>(number(), 0));
  if (key == "activeDeadlineSeconds") open_.longest_active = WholeSeconds(value);
  if (key == "resourceClaims/name") open_.pod.has_claims = true;
  if (Consume(key, "tolerations/")) return ReadToleration(key, value);
  if (Consume(key, "containers/") || Consume(key, "initContainers/") ||
      Consume(key, "ephemeralContainers/"))
    ReadContainer(key, value);
}

void PodFields::ReadToleration(std::string_view key, const std::string& value) {
  if (key == "key") open_.toleration.key = value;
  if (key == "effect") open_.toleration.effect = value;
  if (key == "tolerationSeconds") open_.toleration.seconds = WholeSeconds(value);
}

// Kubernetes goes by the first that matches the taint.
void PodFields::EndToleration() {
  const auto [key, effect, seconds] = std::exchange(open_.toleration, {});
  const bool matches = (key.empty() || key == "node.kubernetes.io/not-ready") &&
                       (effect.empty() || effect == "NoExecute");
  if (matches && !std::exchange(open_.tolerates_not_ready, true))
    open_.pod.not_ready_toleration = seconds;
}

void PodFields::ReadContainer(std::string_view key, const std::string& value) {
  if (key == "name") open_.container.name = value;
  if (key == "image") open_.container.image = value;
  if (key == "restartPolicy") open_.container_restart = value;
  if (!Consume(key, "restartPolicyRules/")) return;
  if (key == "exitCodes/values") {
    open_.rule.codes.push_back(static_cast<std::int32_t>(base::ParseInteger(value).value_or(0)));
  } else if (key == "exitCodes/operator" && (value == "In" || value == "NotIn")) {
    open_.rule.in = value == "In";
  } else if (key != "action" || value != "Restart") {
    open_.pod.restart_rules_unknown = true;
  }
}

void PodFields::EndObject(std::string_view path) {
  if (!Consume(path, pod_path_)) return;
  shape_.EndObject(path);
  if (path.empty()) return EndPod();
  open_.phase_owner.EndObject(path);
  if (path == "/metadata/ownerReferences") return open_.owner.EndReference();
  if (path == "/spec/tolerations") return EndToleration();
  if (path == "/spec/containers" || path == "/spec/initContainers" ||
      path == "/spec/ephemeralContainers")
    return EndContainer(path);
  if (path == "/spec/containers/restartPolicyRules" ||
      path == "/spec/initContainers/restartPolicyRules") {
    open_.container.rules.push_back(std::exchange(open_.rule, {}));
  }
  if (path == "/status/conditions") {
    // Being given a node is no sign of life.
    const auto changed = std::exchange(open_.condition_changed, {});
    if (std::exchange(open_.condition, "") != "PodScheduled")
      open_.pod.active_at = std::max(open_.pod.active_at, changed);
  }
}

void PodFields::EndContainer(std::string_view path) {
  using enum ContainerSpec::Role;
  open_.container.role = path == "/spec/containers" ? kRegular : kEphemeral;
  if (path == "/spec/initContainers")
    open_.container.role = open_.container_restart == "Always" ? kSidecar : kInit;
  open_.containers.emplace_back(std::exchange(open_.container, {}),
                                std::exchange(open_.container_restart, ""));
}

void PodFields::EndPod() {
  Open done = std::exchange(open_, {});
  ApiPod& pod = done.pod;
  pod.owner = done.owner.Take();
  pod.phase_writer = done.phase_owner.Writer();
  pod.phase_version = done.phase_owner.Version();
  if (pod.phase == Phase::kFailed && !done.rejection.reason.empty() && !pod.had_container &&
      !pod.last_change_at && !done.may_have_run)
    pod.rejection = std::move(done.rejection);
  if (pod.finished()) {
    if (pod.cause.empty()) pod.cause = pod.phase == Phase::kSucceeded ? "Completed" : "Error";
    return sink_(std::move(pod));
  }
  for (auto& [container, restart] : done.containers) {
    container.restart = restart.empty() ? done.pod_restart : ParseRestart(restart);
    pod.containers.push_back(std::move(container));
  }
  // Init containers and sidecars keep their order among one another.
  std::ranges::stable_sort(pod.containers, {}, [](const ContainerSpec& each) {
    return std::max(each.role, ContainerSpec::Role::kSidecar);
  });
  pod.resource_version = std::move(done.resource_version);
  pod.has_start_time = done.started_at.has_value();
  if (done.longest_active)
    pod.deadline = done.started_at.value_or(pod.created_at) + *done.longest_active;
  sink_(std::move(pod));
}

}  // namespace guard::kube
