// The reports in the state directory: a few files of fixed names, of which a new report takes the
// oldest. Rescues have their own, so that routine prunes do not push them out.
#pragma once

#include <filesystem>
#include <future>

#include "guard/output/rescue_report.h"

namespace guard {

// The file of one report. It is written in the background, and a failure is only logged: a disk
// that is full, read-only or hanging must not hold up a rescue.
class ReportFile {
 public:
  explicit ReportFile(std::string state_dir) : state_dir_(std::move(state_dir)) {}

  void Save(const output::RescueReport& report);
  // For a command that is about to exit. Empty unless the last save has succeeded by then.
  std::filesystem::path Wait(base::Duration longest);

 private:
  struct Saved {
    std::filesystem::path path;
    bool written = false;
  };

  std::string state_dir_;
  std::shared_future<Saved> last_;
};

// Newest first. A file that cannot be shown is logged and left out.
output::Document LoadReports(const std::string& state_dir);

}  // namespace guard
