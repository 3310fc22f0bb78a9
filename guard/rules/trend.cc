#include "guard/rules/trend.h"

#include <algorithm>
#include <cmath>

namespace guard {
namespace {

// Floods come in bursts, so a rate is believed at once and forgotten slowly.
constexpr double kHalfLifeSeconds = 60;
// Look this many times before the forecast comes true: a flood can speed up.
constexpr double kLooksBeforeLimit = 8;
constexpr base::Duration kShortest = std::chrono::seconds(1);

}  // namespace

Trend WithReading(Trend trend, const Sizes& sizes, base::Moment now) {
  const std::optional<Sizes> last = std::exchange(trend.last, sizes);
  const base::Duration elapsed = now - std::exchange(trend.measured_at, now);
  // One new container between two readings that follow at once is no flood.
  if (!last || elapsed < kShortest / 2) return trend;
  const double seconds = base::Seconds(elapsed);
  for (const ListKind list : kLists) {
    const double growth = static_cast<double>(sizes[list]) - static_cast<double>((*last)[list]);
    double& rate = trend.bytes_per_second[list];
    rate = std::max(rate * std::exp2(-seconds / kHalfLifeSeconds), growth / seconds);
  }
  return trend;
}

base::Duration NextInterval(const Trend& trend, std::uint64_t limit_bytes, base::Duration longest) {
  const base::Duration shortest = std::min(kShortest, longest);
  double seconds = base::Seconds(longest);
  for (const ListKind list : kLists) {
    // Past the limit there is nothing left to forestall, and each look is at its dearest.
    if (!trend.last || (*trend.last)[list] > limit_bytes || trend.bytes_per_second[list] <= 0) {
      continue;
    }
    const auto headroom = static_cast<double>(limit_bytes - (*trend.last)[list]);
    seconds = std::min(seconds, headroom / trend.bytes_per_second[list] / kLooksBeforeLimit);
  }
  const auto wait = std::chrono::round<base::Duration>(std::chrono::duration<double>(seconds));
  return std::clamp(wait, shortest, longest);
}

}  // namespace guard
