// Carries out a plan. Every removal from the runtime passes through here.
#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "cri/runtime.h"
#include "guard/core/outcome.h"

namespace guard {

struct Execution {
  std::vector<Removal> removed;
  std::vector<Failure> failures;
  std::vector<std::string> failed_ids;
  // Had changed since the plan was made, or someone else was removing them.
  std::vector<std::string> skipped_ids;
  bool interrupted = false;  // The runtime went away, or we were told to stop.
};

class Executor {
 public:
  struct Options {
    // Hundreds of parallel removals time out; a few keep one that hangs from stalling the rest.
    std::size_t width = 4;
    std::stop_token stop{};
    // Never called from two threads at once.
    std::function<void(const Removal&)> on_removed = [](const Removal&) {};
    std::function<void(const Failure&)> on_failure = [](const Failure&) {};
    std::function<void(std::size_t done, std::size_t total)> on_progress = [](auto, auto) {};
  };

  Executor(cri::Runtime& runtime, cri::Remover& remover, Options options)
      : runtime_(runtime), remover_(remover), options_(std::move(options)) {}

  Execution Execute(const Observation& observation, const Plan& plan);

 private:
  cri::Runtime& runtime_;
  cri::Remover& remover_;
  Options options_;
};

}  // namespace guard
