// This boot of this machine, and its disk.
#pragma once

#include "guard/node/observation.h"

namespace guard {

Machine ThisMachine();

// Absent only where the file system says so. A link counts as itself.
Presence LookFor(const std::string& path);

}  // namespace guard
