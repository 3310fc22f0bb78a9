// Sets the threshold in a static pod's manifest, and changes no other byte.
#pragma once

#include "base/status.h"

namespace guard::audit {

// The result has been parsed again and compared with the original. kFailedPrecondition for what
// cannot be edited in place.
absl::StatusOr<std::string> SetThreshold(const std::string& text, const std::string& source,
                                         std::int64_t value);

}  // namespace guard::audit
