// Runs jobs a few at a time, where a job that hangs must not hold up the rest.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <thread>

#include "base/clock.h"
#include "base/threads.h"

namespace base {

class Workers {
 public:
  // A job that has not advanced for `patience` no longer counts against `width`. With no patience,
  // jobs run in the calling thread.
  Workers(std::size_t width, Duration patience)
      : most_patience_(4 * patience), width_(width), patience_(patience) {}

  // Calls `job` once with each number below `count`, from the lowest up. Jobs that hang often stand
  // together, so those who replace them start from the other end.
  // `on_stalled` is called again and again while every job that is under way hangs.
  void Run(
      std::size_t count, const std::function<void(std::size_t)>& job,
      const std::function<void()>& on_stalled = [] {});
  // For a job to say that it is getting somewhere.
  void Advanced();
  // More jobs at a time, from now on.
  void Widen(std::size_t width);

 private:
  void Work(bool from_back, const std::function<void(std::size_t)>& job);
  [[nodiscard]] std::size_t Active() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Duration most_patience_;
  Mutex mutex_;
  std::condition_variable_any ended_;
  std::size_t width_ ABSL_GUARDED_BY(mutex_);
  Duration patience_ ABSL_GUARDED_BY(mutex_);
  std::size_t front_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t back_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::thread::id, Moment> advanced_at_ ABSL_GUARDED_BY(mutex_);  // Of each worker.
};

}  // namespace base
