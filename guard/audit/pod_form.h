// Finds the controller manager in a pod, and not a sidecar that has the same flag.
#pragma once

#include <vector>

#include "guard/audit/script.h"

namespace guard::audit {

struct ManagerContainer {
  const base::Yaml* container;
  Command flags;
  bool in_script = false;
  Manager manager = Manager::kManifest;
};

std::vector<ManagerContainer> FindManagers(const base::Yaml& pod);

}  // namespace guard::audit
