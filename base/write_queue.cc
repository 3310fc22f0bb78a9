#include "base/write_queue.h"

#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>

#include "base/threads.h"

namespace base {

struct WriteQueue::Shared {
  std::function<void(std::string_view)> write;
  Mutex mutex;
  std::condition_variable_any changed;
  std::deque<std::string> texts ABSL_GUARDED_BY(mutex);  // The first is being written.
  std::size_t bytes ABSL_GUARDED_BY(mutex) = 0;
  bool started ABSL_GUARDED_BY(mutex) = false;

  [[noreturn]] void Drain() {
    const Lock lock(mutex);
    while (true) {
      while (texts.empty()) changed.wait(mutex);
      const std::string_view text = texts.front();
      mutex.unlock();
      write(text);
      mutex.lock();
      bytes -= text.size();
      texts.pop_front();
      changed.notify_all();
    }
  }
};

WriteQueue::WriteQueue(std::function<void(std::string_view)> write)
    : shared_(std::make_shared<Shared>()) {
  shared_->write = std::move(write);
}

bool WriteQueue::Push(std::string_view text) {
  // The lines of a rescue of 25,000 items.
  constexpr std::size_t kMostBytes = std::size_t{8} << 20;
  Shared& queue = *shared_;
  const Lock lock(queue.mutex);
  if (queue.bytes > kMostBytes) return false;
  queue.bytes += queue.texts.emplace_back(text).size();
  queue.changed.notify_all();
  if (std::exchange(queue.started, true)) return true;
  // With every signal blocked, so that a closed pipe is only a failed write.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([shared = shared_] { shared->Drain(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return true;
}

std::deque<std::string> WriteQueue::Flush(Duration patience) {
  Shared& queue = *shared_;
  const Lock lock(queue.mutex);
  while (!queue.texts.empty() &&
         queue.changed.wait_for(queue.mutex, patience) == std::cv_status::no_timeout) {
  }
  return queue.texts;
}

bool WriteAll(int fd, std::string_view text) {
  pollfd writable{.fd = fd, .events = POLLOUT, .revents = 0};
  while (!text.empty() && poll(&writable, 1, -1) > 0) {
    const ssize_t length = write(fd, text.data(), text.size());
    if (length < 0 && errno != EAGAIN) break;
    text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  }
  return text.empty();
}

}  // namespace base
