// For the commands that act as the user, from a workstation.
#pragma once

#include "guard/kube/credentials.h"

namespace guard::kube {

// Found as kubectl finds them: the pod's service account only where there is no kubeconfig.
absl::StatusOr<Credentials> UsersCredentials(const std::string& kubeconfig,
                                             const std::string& context);

}  // namespace guard::kube
