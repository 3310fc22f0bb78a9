// Prints one run of a container, as `kubectl logs` would have.
#pragma once

#include <functional>

#include "guard/logs/folder.h"
#include "guard/logs/options.h"

namespace guard::logs {

// `default_container` is asked only if the pod has several and none is named. It may give "".
absl::Status PrintLog(PodFolder& folder, const Options& options,
                      const std::function<std::string()>& default_container);

}  // namespace guard::logs
