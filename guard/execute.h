// Carries out a plan's removals of dead items from the runtime.
#pragma once

#include <cstdint>
#include <stop_token>

#include "cri/runtime.h"
#include "guard/journal.h"
#include "guard/pod_deleter.h"

namespace guard {

// Everything that can destroy. A dry run and the read-only commands have none.
struct Means {
  cri::Runtime& runtime;
  cri::Remover& remover;
  PodDeleter* pods;  // Null without the API, and then no plan deletes a pod.
  Journal& journal;
  std::stop_token stop{};
  // Hundreds of parallel removals time out; a few keep one that hangs from stalling the rest.
  std::size_t width = 4;
  // How long one plan is followed before the node is read again. From 1.7 containerd lists all its
  // containers for each removal, so a large prune takes minutes.
  base::Duration plan_life = std::chrono::seconds(10);
};

enum class Ending : std::uint8_t {
  kDone,
  kCutShort,     // The plan is old, or removals are hanging: look at the node again.
  kInterrupted,  // The runtime went away, or we were told to stop.
};

// Past `stale_at` no step starts, other than the first few.
Ending Execute(const Means& means, const Observation& observation, const Plan& plan,
               base::Steady::time_point stale_at);

}  // namespace guard
