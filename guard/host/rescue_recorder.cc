#include "guard/host/rescue_recorder.h"

#include "guard/host/discovery.h"

namespace guard {

void RescueRecorder::Saw(const Observation& observation, const Plan& plan) {
  if (settings_.policy.dry_run || !plan.has_work() || report_) return;
  const std::string& node = observation.api.node.name;
  report_.emplace(observation, plan, by_,
                  node.empty() ? DiscoverNodeName(settings_.node_name, {}).value : node);
  file_.emplace(settings_.state_dir);
  ended_once_ = false;
  if (report_->rescue()) file_->Save(*report_);
}

void RescueRecorder::CycleEnded(const CycleSummary& result) {
  if (!report_) return;
  const bool ends = !report_->rescue() || result.level() != Level::kOver;
  // A rescue that gets nowhere is worth a report too, but not a new write in every cycle.
  const bool first = !std::exchange(ended_once_, true);
  if (result.acted() || (report_->rescue() && (ends || first))) {
    report_->Add(result, std::chrono::system_clock::now());
    file_->Save(*report_);
  }
  if (ends) report_.reset();
}

std::filesystem::path RescueRecorder::Wait(base::Duration longest) {
  return file_ ? file_->Wait(longest) : std::filesystem::path();
}

}  // namespace guard
