// How fast the lists grow, and so how long the daemon may wait before it looks again.
#pragma once

#include "guard/state/state.h"

namespace guard {

Trend WithReading(Trend trend, const Sizes& sizes, base::Moment now);

// Between one second and `longest`; shorter as the forecast time to the limit falls.
base::Duration NextInterval(const Trend& trend, std::uint64_t limit_bytes, base::Duration longest);

}  // namespace guard
