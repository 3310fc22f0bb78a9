// Tells the operator of a `prune` when the kubelet can see again, and how long the rest will take.
#pragma once

#include "guard/output/terminal.h"
#include "guard/plan/plan.h"

namespace guard::output {

class PruneProgress {
 public:
  explicit PruneProgress(Progress& line) : line_(line) {}

  void Saw(const Plan& plan);
  // One more of the `total` steps of the last plan has ended.
  void Step(std::size_t done, std::size_t total);

 private:
  Progress& line_;
  const base::Moment began_ = base::Steady::now();
  base::Moment logged_at_ = began_;
  // The pace is measured from here. It falls once the kubelet can see.
  std::optional<base::Moment> paced_from_;
  std::size_t steps_before_ = 0;
  std::size_t steps_ = 0;         // In all rounds, each of which counts from zero.
  std::size_t steps_to_fit_ = 0;  // Of the last plan.
  bool over_ = false;
  bool rescued_ = false;  // The lists were over the limit, and then fitted.
};

}  // namespace guard::output
