// What the API knows of a pod whose logs are wanted.
#pragma once

#include "guard/kube/client.h"

namespace guard::logs {

struct LoggedPod {
  std::string node;
  std::string folder;             // NAMESPACE_POD_UID.
  std::string default_container;  // As kubectl chooses it.
};

absl::StatusOr<LoggedPod> GetPod(kube::Client& client, const std::string& pod_namespace,
                                 const std::string& name);
// The same with a node's credentials, which may only list that node's pods.
absl::StatusOr<LoggedPod> GetPodOfThisNode(kube::Client& client, const std::string& pod_namespace,
                                           const std::string& name);

}  // namespace guard::logs
