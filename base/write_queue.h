// Writes from a thread of its own, so that a reader or a disk that has stopped holds up nothing.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace base {

class WriteQueue {
 public:
  // `write` may outlast the queue, since it may be stuck when the process ends.
  explicit WriteQueue(std::function<void(std::string_view)> write);

  // False if too much is waiting already, and `text` was dropped.
  bool Push(std::string_view text);
  // Waits until all is written, or nothing has been for `patience`. Returns what is still waiting.
  std::deque<std::string> Flush(Duration patience);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

// False unless all of it was written.
bool WriteAll(int fd, std::string_view text);

}  // namespace base
