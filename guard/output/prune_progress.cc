#include "guard/output/prune_progress.h"

#include "base/text.h"

namespace guard::output {

void PruneProgress::Saw(const Plan& plan) {
  const base::Moment now = base::Steady::now();
  const bool was_over = std::exchange(over_, plan.level == Level::kOver);
  if (!paced_from_ || was_over != over_) {
    paced_from_ = now;
    steps_before_ = steps_;
  }
  steps_to_fit_ = plan.steps_to_fit;
  if (!was_over || over_) return;
  rescued_ = true;
  std::string message = "both lists fit again, so the kubelet can see its pods";
  if (!plan.steps.empty()) {
    const Sizes after = SizesOf(plan.after);
    message += fmt::format(
        ". Still removing, until they are at {}% of the limit or less. If you stop now, a few new "
        "pods can take them over the limit again",
        (100 * std::max(after.containers, after.sandboxes) + plan.marks.limit - 1) /
            plan.marks.limit);
  }
  line_.Clear();
  base::Log(base::Severity::kInfo, message,
            {{"seconds", fmt::format("{:.1f}", base::Seconds(now - began_))}});
}

void PruneProgress::Step(std::size_t done, std::size_t total) {
  using namespace std::chrono_literals;
  const base::Moment now = base::Steady::now();
  const std::size_t left = total - done;
  const base::Duration spent = now - paced_from_.value_or(began_);
  const auto paced = static_cast<std::int64_t>(++steps_ - steps_before_);
  const auto time_for = [&](std::size_t steps) {
    const base::Duration estimate = spent / paced * static_cast<std::int64_t>(steps);
    return spent < 1s || steps == 0
               ? ""
               : base::FormatDuration(std::chrono::ceil<std::chrono::seconds>(estimate));
  };
  const std::string time_left = time_for(left);
  if (now - logged_at_ >= 10s && !time_left.empty() && !Progress::Visible()) {
    logged_at_ = now;
    base::Log(base::Severity::kInfo, "progress",
              {{"done", std::to_string(steps_)},
               {"total", std::to_string(steps_ + left)},
               {"time_left", time_left}});
  }
  // The pace changes once the lists fit, so until then only that much can be foreseen.
  const bool to_fit = over_ && steps_to_fit_ > 0;
  const std::string shown =
      to_fit ? time_for(steps_to_fit_ - std::min(done, steps_to_fit_)) : time_left;
  line_.Show(rescued_ && !over_ ? "lists fit; removing" : "removing", steps_, steps_ + left,
             shown.empty() ? "" : fmt::format(", about {} {}", shown, to_fit ? "to fit" : "left"));
}

}  // namespace guard::output
