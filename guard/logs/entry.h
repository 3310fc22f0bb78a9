// One line of a container's log file, as the runtime wrote it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace guard::logs {

struct Entry {
  base::Time time;
  std::string text;  // With its line end, unless the next entry goes on with the same line.
};

// In CRI's format, or Docker's. Nothing for any other line, which the kubelet skips too.
std::optional<Entry> ParseEntry(std::string_view line);

// `text` with the control characters that a terminal would act on written as \xNN.
std::string ForTerminal(std::string_view text);

}  // namespace guard::logs
