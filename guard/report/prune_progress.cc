#include "guard/report/prune_progress.h"

#include "base/text.h"

namespace guard::report {

void PruneProgress::Saw(const Plan& plan) {
  const base::Moment now = base::Steady::now();
  const bool was_over = std::exchange(over_, plan.level == Level::kOver);
  if (!paced_from_ || was_over != over_) {
    paced_from_ = now;
    steps_before_ = steps_;
  }
  if (!was_over || over_) return;
  base::Log(base::Severity::kInfo,
            plan.steps.empty()
                ? "both lists fit again, so the kubelet can see its pods"
                : "both lists fit again, so the kubelet can see its pods; going on down to "
                  "--low-threshold, and it is safe to stop now",
            {{"seconds", fmt::format("{:.1f}", base::Seconds(now - began_))}});
}

void PruneProgress::Step(std::size_t done, std::size_t total) {
  using namespace std::chrono_literals;
  const base::Moment now = base::Steady::now();
  const std::size_t left = total - done;
  const base::Duration spent = now - paced_from_.value_or(began_);
  const auto paced = static_cast<std::int64_t>(++steps_ - steps_before_);
  const auto estimate =
      std::chrono::ceil<std::chrono::seconds>(spent / paced * static_cast<std::int64_t>(left));
  const std::string time_left = spent < 1s ? "" : base::FormatDuration(estimate);
  if (now - logged_at_ >= 10s && !time_left.empty()) {
    logged_at_ = now;
    line_.Clear();
    base::Log(base::Severity::kInfo, "progress",
              {{"done", std::to_string(steps_)},
               {"total", std::to_string(steps_ + left)},
               {"time_left", time_left}});
  }
  line_.Show(steps_, steps_ + left, time_left);
}

}  // namespace guard::report
