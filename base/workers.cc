#include "base/workers.h"

namespace base {

void Workers::Run(std::size_t count, const std::function<void(std::size_t)>& job,
                  const std::function<void()>& on_stalled) {
  // Each one that hangs also holds something in the server that it called.
  constexpr std::size_t kMostAtOnce = 64;
  std::vector<std::jthread> threads;
  const Lock lock(mutex_);
  if (patience_ == Duration()) {
    mutex_.unlock();
    for (std::size_t i = 0; i < count; ++i) job(i);
    mutex_.lock();
    return;
  }
  const Duration tick = std::min<Duration>(patience_ / 4, std::chrono::milliseconds(250));
  for (back_ = count; front_ < back_ || !advanced_at_.empty();) {
    while (front_ < back_ && Active() < width_ && advanced_at_.size() < kMostAtOnce) {
      const bool from_back = threads.size() / width_ % 2 == 1;
      advanced_at_[threads.emplace_back([&, from_back] { Work(from_back, job); }).get_id()] =
          Steady::now();
    }
    ended_.wait_for(mutex_, tick);
    if (advanced_at_.empty() || Active() > 0) continue;
    mutex_.unlock();
    on_stalled();
    mutex_.lock();
  }
}

void Workers::Advanced() {
  // Where every call is slow, more of them at once would only make it worse.
  constexpr int kTimesTheSlowest = 4;
  const Lock lock(mutex_);
  const auto worker = advanced_at_.find(std::this_thread::get_id());
  if (worker == advanced_at_.end()) return;
  const Moment now = Steady::now();
  patience_ = std::max(
      patience_,
      std::min(kTimesTheSlowest * (now - std::exchange(worker->second, now)), most_patience_));
}

void Workers::Widen(std::size_t width) {
  const Lock lock(mutex_);
  width_ = std::max(width_, width);
  ended_.notify_one();
}

void Workers::Work(bool from_back, const std::function<void(std::size_t)>& job) {
  const Lock lock(mutex_);
  const auto self = advanced_at_.find(std::this_thread::get_id());
  // One that was replaced, and has come back, is one too many.
  for (self->second = Steady::now(); front_ < back_ && Active() <= width_;
       self->second = Steady::now()) {
    const std::size_t next = from_back ? --back_ : front_++;
    mutex_.unlock();
    job(next);
    mutex_.lock();
  }
  advanced_at_.erase(self);
  ended_.notify_one();
}

std::size_t Workers::Active() const {
  const Moment since = Steady::now() - patience_;
  return static_cast<std::size_t>(std::ranges::count_if(
      advanced_at_, [&](const auto& worker) { return worker.second > since; }));
}

}  // namespace base
