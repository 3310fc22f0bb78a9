#include "guard/kube/shape_fields.h"

#include <algorithm>

#include "base/text.h"

namespace guard::kube {
namespace {

using base::Consume;

bool ConsumeContainer(std::string_view& key) {
  return Consume(key, "containers") || Consume(key, "initContainers") ||
         Consume(key, "ephemeralContainers");
}

bool ConsumeStatus(std::string_view& key) {
  return Consume(key, "containerStatuses") || Consume(key, "initContainerStatuses") ||
         Consume(key, "ephemeralContainerStatuses");
}

// "KEY": and a comma.
std::size_t MemberBytes(std::string_view path) { return path.size() - path.rfind('/') + 3; }

}  // namespace

std::size_t JsonStringBytes(std::string_view text) {
  std::size_t bytes = text.size() + 2;
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n' || c == '\t' || c == '\r') {
      bytes += 1;
    } else if (c == '<' || c == '>' || c == '&' || static_cast<unsigned char>(c) < ' ') {
      bytes += 5;
    }
  }
  return bytes;
}

bool ShapeFields::Wants(std::string_view path) const {
  if (!Consume(path, pod_path_)) return true;
  if (Consume(path, "/spec/")) {
    return ConsumeContainer(path) && (path.empty() || path == "/ports" || path == "/lifecycle" ||
                                      path.starts_with("/lifecycle/preStop"));
  }
  if (Consume(path, "/status/"))
    return ConsumeStatus(path) && (path.empty() || path.starts_with("/lastState") ||
                                   (!open_.reason.empty() && path.starts_with("/state")));
  return path != "/metadata/managedFields";
}

void ShapeFields::Value(std::string_view path, const std::string& value) {
  if (!Consume(path, pod_path_)) return;
  if (Consume(path, "/metadata/")) return ReadMetadata(path, value);
  if (Consume(path, "/spec/")) return ReadSpec(path, value);
  if (Consume(path, "/status/")) return ReadStatus(path, value);
}

void ShapeFields::ReadMetadata(std::string_view key, const std::string& value) {
  ShapedPod& pod = open_.pod;
  open_.owner.Value(key, value);
  if (Consume(key, "labels/")) {
    open_.is_guard = open_.is_guard || (key == "app.kubernetes.io/name" && value == "cri-guard");
    if (key == "component") pod.component = value;
    return pod.shape.AddEntry(true, key, value.size());
  }
  if (Consume(key, "annotations/")) return pod.shape.AddEntry(false, key, value.size());
  if (key == "name") pod.name = value;
  if (key == "namespace") pod.pod_namespace = value;
  if (key == "creationTimestamp") pod.created_at = value;
  if (key == "deletionTimestamp") pod.deleting = true;
}

void ShapeFields::ReadSpec(std::string_view key, const std::string& value) {
  if (ConsumeContainer(key)) return ReadContainer(key, value);
  if (key == "nodeName") open_.pod.node = value;
  if (key == "hostNetwork") open_.host_network = base::ParseBool(value).value_or(false);
  if (key == "runtimeClassName") open_.pod.shape.runtime_class = value.size();
  if (key == "terminationGracePeriodSeconds") open_.pod.shape.grace_digits = value.size();
}

void ShapeFields::ReadContainer(std::string_view key, const std::string& value) {
  ContainerShape& container = open_.container;
  if (key.starts_with("/lifecycle/preStop/")) {
    // A further item of an array has only a comma before it.
    container.pre_stop +=
        JsonStringBytes(value) + (key == open_.hook_key ? 1 : MemberBytes(key) + 1);
    open_.hook_key = key;
  } else if (key.starts_with("/ports/")) {
    container.ports +=
        MemberBytes(key) + (key.ends_with("Port") ? value.size() : JsonStringBytes(value));
    if (key == "/ports/protocol") open_.port_has_protocol = true;
    if (key == "/ports/hostPort") open_.port_has_host_port = true;
    if (key == "/ports/containerPort") open_.port_digits = value.size();
  }
  if (key == "/name") container.name = value;
  if (key == "/restartPolicy") open_.container_is_sidecar = value == "Always";
  if (key == "/image") {
    container.image = value.size();
    container.repository = std::min(value.size(), value.find_first_of(":@", value.rfind('/') + 1));
  }
  if (key == "/terminationMessagePath") container.message_path = value.size();
  if (key == "/terminationMessagePolicy") container.message_policy = value.size();
}

void ShapeFields::ReadStatus(std::string_view key, const std::string& value) {
  if (key == "phase") open_.phase = value;
  if (key == "reason") open_.reason = value.substr(0, Rejection::kLongestReason);
  if (key == "message") open_.message = value.substr(0, Rejection::kLongestMessage);
  if (key == "startTime") open_.admitted = true;
  if (!ConsumeStatus(key)) return;
  if (key == "/name") open_.status_name = value;
  if (key == "/ready" && value == "true") open_.any_ready = true;
  if (key.ends_with("/terminated/exitCode")) open_.any_exit = true;
  if (key == "/containerID" && !value.empty())
    open_.status_records = std::max(open_.status_records, 1U);
  // The kubelet keeps one earlier run.
  if (key == "/lastState/terminated/containerID" && !value.empty()) open_.status_records = 2;
  if (key == "/restartCount" && value != "0")
    open_.pod.restarts += static_cast<std::uint32_t>(base::ParseInteger(value).value_or(0));
}

void ShapeFields::EndObject(std::string_view path) {
  if (!Consume(path, pod_path_)) return;
  if (path.empty()) return EndPod();
  if (path == "/metadata/ownerReferences") return open_.owner.EndReference();
  if (Consume(path, "/status/")) {
    if (ConsumeStatus(path) && path.empty())
      open_.records[open_.status_name] = std::exchange(open_.status_records, 0);
    return;
  }
  const bool is_init = path == "/spec/initContainers";
  if (!Consume(path, "/spec/") || !ConsumeContainer(path)) return;
  if (path.starts_with("/lifecycle/preStop/")) {
    open_.container.pre_stop += MemberBytes(path) + 1;
    open_.hook_key.clear();
  } else if (path == "/ports") {
    open_.container.ports += 2;
    if (!std::exchange(open_.port_has_protocol, false))
      open_.container.ports += std::string_view(R"("protocol":"TCP",)").size();
    if (!std::exchange(open_.port_has_host_port, false))
      open_.container_host_ports += MemberBytes("/hostPort") + open_.port_digits;
  } else if (path.empty()) {
    if (std::exchange(open_.container_is_sidecar, false) || !is_init)
      ++open_.pod.lasting_containers;
    open_.pod.shape.containers.push_back(std::exchange(open_.container, {}));
    open_.host_port_bytes.push_back(std::exchange(open_.container_host_ports, 0));
  }
}

void ShapeFields::EndPod() {
  Open done = std::exchange(open_, {});
  ShapedPod& pod = done.pod;
  pod.owner = done.owner.Take();
  pod.finished = pod.shape.stopped = done.phase == "Succeeded" || done.phase == "Failed";
  pod.is_ready_guard = done.is_guard && done.any_ready;
  pod.shape.name = pod.name.size();
  pod.shape.pod_namespace = pod.pod_namespace.size();
  bool has_run = false;
  for (std::size_t i = 0; i < pod.shape.containers.size(); ++i) {
    ContainerShape& container = pod.shape.containers[i];
    if (done.host_network) container.ports += done.host_port_bytes[i];
    const auto found = done.records.find(container.name);
    if (found == done.records.end()) continue;
    // A blind kubelet starts containers, and cannot report them.
    container.records = std::max(found->second, pod.finished ? 0U : 1U);
    has_run = has_run || found->second > 0;
  }
  // The kubelet clears a pod that it has evicted. One that it refused has a reason too.
  const bool cleared =
      done.reason == "Evicted" || (pod.finished && !has_run && !done.reason.empty());
  if (done.phase == "Failed" && !has_run && !done.any_exit && pod.restarts == 0 &&
      !done.reason.empty())
    pod.rejection = {done.reason, done.message};
  pod.in_runtime = !cleared && (done.phase != "Pending" || done.admitted);
  sink_(pod);
}

}  // namespace guard::kube
