// Follows the cycles of `prune` or the daemon, and leaves one report for each rescue or prune.
#pragma once

#include "guard/host/report_store.h"

namespace guard {

class RescueRecorder {
 public:
  // `by` is the command.
  RescueRecorder(Settings settings, std::string_view by)
      : settings_(std::move(settings)), by_(by) {}

  // Each plan, before it is carried out. A rescue's report is first saved here, so that its causes
  // outlive a guard that is killed.
  void Saw(const Plan& plan);
  // The report stays open for the next cycle while the level is `over`.
  void CycleEnded(const CycleSummary& summary);

  // Of the open report, or empty.
  [[nodiscard]] std::string top_cause() const { return report_ ? report_->top_cause() : ""; }
  // The last report's file, once it is written.
  std::filesystem::path Wait(base::Duration longest);

 private:
  Settings settings_;
  std::string_view by_;
  std::optional<output::RescueReport> report_;
  std::optional<ReportFile> file_;
  bool ended_once_ = false;  // A cycle has ended since the report began.
};

}  // namespace guard
