// Picks a pod's workload out of its metadata.
#pragma once

#include <utility>

#include "base/text.h"
#include "guard/explain/workload.h"

namespace guard::kube {

// Keys are paths below the pod's "/metadata/".
class OwnerFields {
 public:
  void Value(std::string_view key, std::string_view value) {
    if (key == "labels/pod-template-hash") template_hash_ = value;
    if (base::Consume(key, "labels/")) return labelled_.Offer(key, value);
    if (key == "ownerReferences/kind") reference_.kind = value;
    if (key == "ownerReferences/name") reference_.name = value;
    if (key == "ownerReferences/controller") controls_ = value == "true";
    if (key == "ownerReferences/apiVersion") custom_ = value != "apps/v1" && value != "v1";
  }
  void EndReference() {
    Owner reference = std::exchange(reference_, {});
    reference.only_replaces = !std::exchange(custom_, false) && controls_ &&
                              (reference.kind == "ReplicaSet" || reference.kind == "DaemonSet" ||
                               reference.kind == "ReplicationController");
    // A static pod's mirror is owned by its Node.
    if ((std::exchange(controls_, false) || owner_.kind.empty()) && reference.kind != "Node")
      owner_ = std::move(reference);
  }
  Owner Take() { return TopOwner(std::move(owner_), template_hash_, labelled_); }

 private:
  Owner owner_;
  Owner reference_;
  bool controls_ = false;
  bool custom_ = false;  // Its kind is not one of Kubernetes' own, whatever its name.
  std::string template_hash_;
  cri::LabelledWorkload<std::string> labelled_;
};

}  // namespace guard::kube
