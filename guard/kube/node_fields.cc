#include "guard/kube/node_fields.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "guard/kube/measurement_text.h"

namespace guard::kube {
namespace {

// Of "v1.36.2-eks-1234".
std::optional<std::int64_t> MinorVersion(const std::string& version) {
  const std::vector<std::string> parts = absl::StrSplit(version, '.');
  if (parts.size() < 3 || parts[0] != "v1") return std::nullopt;
  const absl::StatusOr<std::int64_t> minor = base::ParseInteger(parts[1]);
  return minor.ok() ? std::optional(*minor) : std::nullopt;
}

}  // namespace

void NodeFields::Value(std::string_view path, const std::string& value) {
  if (!base::Consume(path, node_path_)) return;
  if (path == "/metadata/name") node_.name = value;
  if (path == "/metadata/resourceVersion") node_.resource_version = value;
  if (path == "/metadata/managedFields/manager") manager_ = value;
  if (path == "/spec/unschedulable") node_.cordon.set = value == "true";
  if (base::Consume(path, "/metadata/annotations/") && path == kCordonAnnotation)
    node_.cordon.annotated = true;
  if (base::Consume(path, "/status/")) ReadStatus(path, value);
}

void NodeFields::ReadStatus(std::string_view path, const std::string& value) {
  if (path == "nodeInfo/bootID") node_.boot_id = value;
  if (path == "nodeInfo/containerRuntimeVersion") {
    node_.runtime = value.substr(0, value.find(':'));
    node_.runtime_version = value.substr(value.rfind('/') + 1);
  }
  if (path == "nodeInfo/kubeletVersion") node_.kubelet_minor_version = MinorVersion(value);
  if (path == "conditions/type") condition_.type = value;
  if (path == "conditions/status") condition_.status = value;
  if (path == "conditions/reason") condition_.reason = value;
  if (path == "conditions/message") condition_.message = value;
  if (path == "conditions/lastTransitionTime") condition_.since = base::ParseTime(value);
  if (path == "conditions/lastHeartbeatTime") condition_.heartbeat = base::ParseTime(value);
  if (path != "capacity/pods") return;
  // A quantity, so that a thousand pods are "1k".
  if (const auto capacity = base::ParseSize(value); capacity.ok()) node_.pod_capacity = *capacity;
}

bool NodeFields::Wants(std::string_view path) const {
  return (node_.cordon.annotated || !path.ends_with("/managedFields")) &&
         !path.ends_with("/status/images");
}

void NodeFields::EndObject(std::string_view path) {
  if (!base::Consume(path, node_path_)) return;
  if (path.empty()) {
    node_.cordon.maybe_by_other =
        std::exchange(cordon_managers_, {}) != std::vector<std::string>{"cri-guard"};
    return sink_(std::exchange(node_, {}));
  }
  if (path == "/metadata/managedFields/fieldsV1/f:spec/f:unschedulable")
    cordon_managers_.push_back(manager_);
  if (path != "/status/conditions") return;
  const auto [type, status, reason, message, since, heartbeat] = std::exchange(condition_, {});
  if (type == "CRIPressure") {
    node_.guard_condition = reason;
    node_.guard_heartbeat = heartbeat;
    if (status != "Unknown") node_.measurement = MeasurementIn(message);
  }
  constexpr std::size_t kLongestMessage = 300;
  if (type == "Ready" && status != "True") {
    node_.not_ready = message.substr(0, kLongestMessage);
    node_.not_ready_since = since;
  }
  // "Unknown" is the node controller's, for a kubelet that has fallen silent.
  if (type == "Ready") node_.silent = status == "Unknown";
  if (type == "Ready" && (status == "True" || status == "False"))
    node_.pleg = absl::StrContains(message, "PLEG") ? Pleg::kUnhealthy : Pleg::kHealthy;
}

}  // namespace guard::kube
