// Where everything that destroys writes down what it did.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "guard/core/outcome.h"

namespace guard {

struct Execution {
  std::vector<Removal> removed;
  std::vector<Failure> failures;
  std::vector<std::string> failed_ids;
  // Had changed since the plan was made, or someone else was removing them.
  std::vector<std::string> skipped_ids;
};

// May be used from several threads. The listeners are told at once, one at a time.
class Journal {
 public:
  struct Listeners {
    std::function<void(const Removal&)> on_removed = [](const Removal&) {};
    std::function<void(const Failure&)> on_failure = [](const Failure&) {};
    std::function<void(std::size_t done, std::size_t total)> on_progress = [](auto, auto) {};
  };

  Journal() = default;
  explicit Journal(Listeners listeners) : listeners_(std::move(listeners)) {}

  void Removed(Removal removal) {
    const std::scoped_lock lock(mutex_);
    listeners_.on_removed(entries_.removed.emplace_back(std::move(removal)));
  }

  void Failed(std::string_view operation, const Removal& item, const std::string& why) {
    const std::scoped_lock lock(mutex_);
    entries_.failed_ids.push_back(item.id);
    listeners_.on_failure(entries_.failures.emplace_back(FailureOf(operation, item, why)));
  }

  void Skipped(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    entries_.skipped_ids.push_back(id);
  }

  void Progress(std::size_t done, std::size_t total) {
    const std::scoped_lock lock(mutex_);
    listeners_.on_progress(done, total);
  }

  // Everything since the last time.
  Execution Take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(entries_, {});
  }

 private:
  Listeners listeners_;
  std::mutex mutex_;
  Execution entries_;
};

}  // namespace guard
