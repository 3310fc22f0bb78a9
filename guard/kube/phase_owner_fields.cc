#include "guard/kube/phase_owner_fields.h"

#include "base/text.h"

namespace guard::kube {

void PhaseOwnerFields::Value(std::string_view path, const std::string& value) {
  if (path == "/metadata/resourceVersion") resource_version_ = value;
  // It marks only these as Failed: pods that are being deleted, and pods whose Node is gone.
  if (path == "/metadata/deletionTimestamp") collected_ = true;
  if (path == "/status/conditions/reason" && value == "DeletionByPodGC") collected_ = true;
  if (!base::Consume(path, "/metadata/managedFields/")) return;
  if (path == "manager") open_.name = value;
  if (path == "time") open_.time = value;
  if (path == "operation") open_.applied = value == "Apply";
}

void PhaseOwnerFields::EndObject(std::string_view path) {
  if (path.starts_with("/status/") && path.ends_with("Statuses/state/running"))
    container_runs_ = true;
  if (!base::Consume(path, "/metadata/managedFields")) return;
  if (path == "/fieldsV1/f:status/f:phase") open_.owns_phase = true;
  if (path == "/fieldsV1/f:status/f:startTime") open_.owns_start_time = true;
  if (path.empty()) EndManager();
}

// The kubelet's name as a manager differs between distributions, but it alone writes the start
// time. An apply comes to own fields without writing them, and so does the manager that the API
// makes up for a first apply.
void PhaseOwnerFields::EndManager() {
  const Manager manager = std::exchange(open_, {});
  if (!manager.owns_phase) return;
  writes_ += manager.name + ' ' + manager.time + ' ';
  if (manager.owns_start_time && !manager.applied && manager.name != "before-first-apply") {
    kubelet_ = manager.name;
  } else {
    owned_by_other_ = true;
  }
}

PhaseWriter PhaseOwnerFields::Writer() const {
  if (owned_by_other_) return PhaseWriter::kOther;
  // On k3s and MicroK8s, the kubelet and the controllers are one program, with one name.
  const bool may_be_collector = collected_ && kubelet_ != "kubelet";
  return writes_.empty() || container_runs_ || may_be_collector ? PhaseWriter::kUnknown
                                                                : PhaseWriter::kKubelet;
}

// The resource version also changes when a Job takes its finalizer off the pod.
std::uint64_t PhaseOwnerFields::Version() const {
  return base::TextHash()(writes_.empty() ? resource_version_ : writes_);
}

}  // namespace guard::kube
