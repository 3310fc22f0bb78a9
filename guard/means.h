// Everything that can destroy. A dry run and the read-only commands have none.
#pragma once

#include <stop_token>

#include "cri/runtime.h"
#include "guard/journal.h"
#include "guard/pod_deleter.h"

namespace guard {

// How long one plan is followed before the node is read again. From 1.7 containerd lists all its
// containers for each removal, so a large prune takes minutes.
inline constexpr std::chrono::seconds kPlanLife{10};

struct Means {
  cri::Runtime& runtime;
  cri::Remover& remover;
  PodDeleter* pods;  // Null without the API, and then no plan deletes a pod.
  Journal& journal;
  std::stop_token stop;
  // Hundreds of parallel removals time out; a few keep one that hangs from stalling the rest.
  std::size_t width = 4;
  base::Duration plan_life = kPlanLife;
};

}  // namespace guard
