// The seam through which pods are deleted in the API.
#pragma once

#include "base/status.h"
#include "guard/core/observation.h"

namespace guard {

class PodDeleter {
 public:
  virtual ~PodDeleter() = default;
  // Gracefully, and only if the pod of that name still has that UID. kNotFound if there is none,
  // kAborted if another has its name, kResourceExhausted if we are to slow down.
  virtual absl::Status Delete(const ApiPod& pod) = 0;
  // How long the server asked us to wait with that status.
  [[nodiscard]] virtual base::Duration Wait(const absl::Status& status) const = 0;
};

}  // namespace guard
