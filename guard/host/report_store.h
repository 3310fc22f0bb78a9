// The reports in the state directory: a few files of fixed names, of which a new report takes the
// oldest. Rescues have their own, so that routine prunes do not push them out.
#pragma once

#include <filesystem>
#include <future>

#include "guard/output/rescue_report.h"

namespace guard {

// False for --state-dir none.
bool KeepsState(const std::string& state_dir);

// One incident's report. It is written in the background, and a failure is only logged: a disk that
// is full, read-only or hanging must not hold up a rescue.
class ReportFile {
 public:
  explicit ReportFile(std::string state_dir) : state_dir_(std::move(state_dir)) {}

  // Joins it to what is stored of the incident, which another process may have written.
  void Add(output::Document part);
  // For a command that is about to exit. Empty unless the last save has succeeded by then.
  std::filesystem::path Wait(base::Duration longest);

 private:
  struct Saved {
    std::filesystem::path path;  // Empty if the write failed.
    std::optional<std::uint64_t> sequence;
    std::optional<output::Document> unsaved;  // What the next write must add too.
  };

  static Saved Save(const std::filesystem::path& folder, Saved before, output::Document part);

  std::string state_dir_;
  std::shared_future<Saved> last_;
};

// Newest first. A file that cannot be shown is logged and left out.
output::Document LoadReports(const std::string& state_dir);

}  // namespace guard
