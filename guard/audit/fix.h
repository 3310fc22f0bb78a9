// Edits a manifest, puts it in place, and takes it back if the controller manager does not follow.
#pragma once

#include <filesystem>
#include <stop_token>

#include "base/status.h"
#include "guard/audit/options.h"

namespace guard::audit {

struct Fix {
  std::filesystem::path manifest;
  std::int64_t value = 0;
  Options options;  // For the backup's folder, and the wait, which zero skips.
  std::string before;
  std::string after;
  std::string diff;  // Empty if there is nothing to change.
  std::string backup;
};

// Changes no other byte of a static pod's manifest. The result has been parsed again and compared
// with the original. kFailedPrecondition for what cannot be edited in place.
absl::StatusOr<std::string> SetThreshold(const std::string& text, const std::string& source,
                                         std::int64_t value);

// Returns the backup's path. `stop` ends the wait early, which is an error.
absl::StatusOr<std::filesystem::path> Apply(const Fix& fix, const std::stop_token& stop);

}  // namespace guard::audit
