// The seams to the API server and the kubelet. Reading and writing are separate, as for the
// runtime.
#pragma once

#include "base/status.h"
#include "guard/rules/pod_result.h"

namespace guard {

// As it stands, it is the source for --kubeconfig none.
class PodSource {
 public:
  virtual ~PodSource() = default;
  // A consistent list of this node's pods, requested now.
  virtual ApiView List() {
    return {.problem = "the API is not used (--kubeconfig none)", .turned_off = true};
  }
  // The best that is known without much waiting.
  virtual ApiView Current() { return List(); }
  // The UIDs of pods that the kubelet finished and that have left the API, since the last call. A
  // pod can do both between two views.
  virtual std::vector<std::string> TakeDeletedFinished() { return {}; }
};

// Only the gate calls this.
class PodWriter {
 public:
  virtual ~PodWriter() = default;
  // Gracefully, and only if the pod of that name still has that UID. kNotFound if there is none,
  // kAborted if another has its name, kResourceExhausted if we are to slow down.
  virtual absl::Status Delete(const ApiPod& pod) = 0;
  // Writes the pod's status as the kubelet would have, if the pod of that name still has that UID.
  virtual absl::Status WriteStatus(const PodResult& result) = 0;
};

// Only the gate calls this.
class Kubelet {
 public:
  virtual ~Kubelet() = default;
  // Succeeds only once the old process has ended and a new one runs.
  virtual absl::Status Restart() = 0;
};

}  // namespace guard
