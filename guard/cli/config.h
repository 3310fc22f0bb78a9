// Settings from the defaults, then the configuration file, then config.d, then the flags.
#pragma once

#include "guard/cli/options.h"

namespace guard::cli {

// An error names the flag, or the file, line and key.
absl::StatusOr<Settings> LoadSettings(Command command, const Flags& flags);

}  // namespace guard::cli
