#include "guard/host/rescue_recorder.h"

#include "guard/host/discovery.h"

namespace guard {

void RescueRecorder::Saw(const Plan& plan) {
  if (settings_.policy.dry_run || !plan.has_work() || report_) return;
  // The daemon's trimming would push every other prune's report out.
  if (settings_.policy.unattended && plan.routine()) return;
  const std::string& node = plan.seen.api.node.name;
  report_.emplace(plan, by_, node.empty() ? DiscoverNodeName(settings_.node_name, {}).value : node);
  file_.emplace(settings_.state_dir);
  ended_once_ = false;
  if (report_->rescue()) file_->Save(*report_);
}

void RescueRecorder::CycleEnded(const CycleSummary& summary) {
  if (!report_) return;
  const bool ends = !report_->rescue() || summary.level() != Level::kOver;
  // A rescue that gets nowhere is worth a report too, but not a new write in every cycle.
  const bool first = !std::exchange(ended_once_, true);
  if (summary.acted() || (report_->rescue() && (ends || first))) {
    report_->Add(summary, std::chrono::system_clock::now());
    file_->Save(*report_);
  }
  if (ends) report_.reset();
}

std::filesystem::path RescueRecorder::Wait(base::Duration longest) {
  return file_ ? file_->Wait(longest) : std::filesystem::path();
}

}  // namespace guard
