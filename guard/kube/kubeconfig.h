// Reads a kubeconfig's current context.
#pragma once

#include <filesystem>

#include "base/status.h"
#include "guard/kube/credentials.h"

namespace guard::kube {

absl::StatusOr<Credentials> ReadKubeconfig(const std::filesystem::path& path);

}  // namespace guard::kube
