// Waiting and working in parallel.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/time.h"

namespace base {

// False if a stop was requested.
inline bool Sleep(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

// Starts `job(0)` to `job(count - 1)` in that order, at most `width` at a time.
template <typename Job>
void ParallelFor(std::size_t count, std::size_t width, const Job& job) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) job(i);
  };
  std::vector<std::jthread> others;
  for (std::size_t i = 1; i < std::min(width, count); ++i) others.emplace_back(work);
  work();
}

}  // namespace base
