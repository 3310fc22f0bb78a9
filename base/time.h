// The two clocks: wall time for what other programs recorded, steady time for our own waits.
#pragma once

#include <chrono>

namespace base {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::sys_time<Duration>;
using Steady = std::chrono::steady_clock;

inline double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace base
