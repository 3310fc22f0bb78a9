// How long the daemon may wait before it looks again.
#pragma once

#include <optional>

#include "base/clock.h"
#include "guard/rules/pressure.h"

namespace guard {

struct Trend {
  PerList<double> bytes_per_second;
  std::optional<Sizes> last;  // As the previous cycle left them.
};

// Adds a cycle that found `before`, `elapsed` after the previous one ended, and left `after`.
Trend Advance(const Trend& trend, const Sizes& before, const Sizes& after, base::Duration elapsed);

// Between one second and `longest`; shorter as the forecast time to the limit falls.
base::Duration NextInterval(const Trend& trend, std::uint64_t limit_bytes, base::Duration longest);

}  // namespace guard
