// Lets a prune end in good order. SIGINT or SIGTERM stops it between removals, and a terminal or
// pipe that closes does not stop it at all.
#pragma once

#include <csignal>
#include <thread>

#include "guard/host/pruner.h"

namespace guard::cli {

// Make it before any other thread starts.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  [[nodiscard]] const Shutdown& shutdown() const { return shutdown_; }

 private:
  sigset_t signals_{};
  Shutdown shutdown_;
  std::jthread thread_;
};

}  // namespace guard::cli
