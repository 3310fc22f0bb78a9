// One pod's folder of logs: CONTAINER/RUN.log, and beside each the files that were rotated from it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "guard/kube/client.h"

namespace guard::logs {

class PodFolder {
 public:
  virtual ~PodFolder() = default;
  // The names in a container's folder, or with no container in the pod's. kNotFound if there is
  // none.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& container) = 0;
  virtual absl::StatusOr<base::Descriptor> Open(const std::string& container,
                                                const std::string& file) = 0;
};

// On this machine, below `root`. Of several pods that had that name, the latest. kNotFound if there
// is none.
absl::StatusOr<std::unique_ptr<PodFolder>> FindOnDisk(const std::filesystem::path& root,
                                                      const std::string& pod_namespace,
                                                      const std::string& pod);

// `name` is NAMESPACE_POD_UID. `client` must outlast the result.
std::unique_ptr<PodFolder> ThroughKubelet(kube::Client& client, const std::string& node,
                                          const std::string& name);

}  // namespace guard::logs
