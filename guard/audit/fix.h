// Puts an edited manifest in place, and takes it back if the controller manager does not follow.
#pragma once

#include <filesystem>
#include <stop_token>

#include "base/clock.h"
#include "base/status.h"

namespace guard::audit {

struct Fix {
  std::filesystem::path manifest;
  std::int64_t value = 0;
  std::filesystem::path backup_folder;
  base::Duration wait{};  // Zero skips the wait.
  std::string before;
  std::string after;
};

// Returns the backup's path. `stop` ends the wait early, which is an error.
absl::StatusOr<std::filesystem::path> Apply(const Fix& fix, const std::stop_token& stop);

}  // namespace guard::audit
