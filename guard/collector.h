// Carries out a plan's deletions of terminated pods, at a pace that the API server can bear.
#pragma once

#include <span>

#include "guard/means.h"

namespace guard {

class Collector {
 public:
  // Starts none after `deadline`. What is left comes up again in the next plan.
  void Delete(const Means& means, std::span<const ApiPod> pods, std::uint32_t per_second,
              base::Steady::time_point deadline);

 private:
  base::Steady::time_point next_;
  base::Duration backoff_{};
};

}  // namespace guard
