#include "guard/host/report_store.h"

#include <algorithm>
#include <thread>

#include "base/file.h"
#include "base/text.h"
#include "guard/output/results.h"

namespace guard {
namespace {

using std::filesystem::path;

bool KeepsReports(const std::string& state_dir) {
  return !state_dir.empty() && base::Lower(state_dir) != "none";
}

std::vector<path> ReportPaths(const path& folder, bool rescue) {
  std::vector<path> paths(rescue ? 5 : 3);
  for (std::size_t i = 0; i < paths.size(); ++i)
    paths[i] = folder / fmt::format("{}-{}.json", rescue ? "rescue" : "prune", i + 1);
  return paths;
}

// The earliest of all for one that does not exist.
std::filesystem::file_time_type WrittenAt(const path& file) {
  std::error_code missing;
  return std::filesystem::last_write_time(file, missing);
}

absl::StatusOr<output::Document> LoadReport(const path& file) {
  ASSIGN_OR_RETURN(const std::string text, base::ReadFile(file));
  constexpr int kDeepest = 8;
  bool too_deep = false;
  const auto shallow = [&](int depth, auto, const auto&) {
    too_deep = too_deep || depth > kDeepest;
    return !too_deep;
  };
  output::Document report = output::Document::parse(text, shallow, /*allow_exceptions=*/false);
  if (too_deep || !report.is_object() || !report["formatVersion"].is_number_integer())
    return base::Invalid("{}: this is not a report, or it is damaged", file.string());
  if (report["formatVersion"] != output::kReportFormat) {
    return base::Invalid("{}: its format {} is from a newer cri-guard; read the file itself",
                         file.string(), report["formatVersion"].dump());
  }
  report["file"] = file.string();
  if (!output::IsReport(report)) return base::Invalid("{}: the report is damaged", file.string());
  return report;
}

// A rescue that changed nothing has destroyed no evidence, so its retries push out no other.
path NextFile(const path& folder, bool rescue) {
  const std::vector<path> files = ReportPaths(folder, rescue);
  for (const path& file : files) {
    absl::StatusOr<output::Document> report = LoadReport(file);
    if (report.ok() && !(*report)["endedAt"].is_null() && (*report)["removedItems"] == 0 &&
        (*report)["kubeletRestarts"] == 0) {
      return file;
    }
  }
  return std::ranges::min(files, {}, WrittenAt);
}

}  // namespace

void ReportFile::Save(const output::RescueReport& report) {
  if (!KeepsReports(state_dir_)) return;
  std::packaged_task<Saved()> write([folder = path(state_dir_), before = last_,
                                     rescue = report.rescue(),
                                     text = base::Dump(report.Describe(), 2) + "\n"]() mutable {
    const std::optional<Saved> earlier =
        before.valid() ? std::optional(std::exchange(before, {}).get()) : std::nullopt;
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    const path file = earlier ? earlier->path : NextFile(folder, rescue);
    const absl::Status status = base::ReplaceFile(file, text, 0600);
    if (!status.ok() && (!earlier || earlier->written)) {
      base::Log(base::Severity::kWarning, "cannot save the report, and going on without it: " +
                                              base::Message(status) + "; see --state-dir");
    }
    return Saved{file, status.ok()};
  });
  last_ = write.get_future();
  std::thread(std::move(write)).detach();
}

path ReportFile::Wait(base::Duration longest) {
  if (!last_.valid()) return {};
  if (last_.wait_for(longest) == std::future_status::ready)
    return last_.get().written ? last_.get().path : path();
  base::Log(base::Severity::kWarning,
            fmt::format("the report may be lost: the disk of {} does not answer", state_dir_));
  return {};
}

output::Document LoadReports(const std::string& state_dir) {
  output::Document reports = output::Document::array();
  if (!KeepsReports(state_dir)) return reports;
  std::vector<path> files = ReportPaths(state_dir, true);
  std::ranges::move(ReportPaths(state_dir, false), std::back_inserter(files));
  std::ranges::sort(files, std::greater(), WrittenAt);
  for (const path& file : files) {
    absl::StatusOr<output::Document> report = LoadReport(file);
    if (report.ok()) {
      reports.push_back(*std::move(report));
    } else if (absl::IsPermissionDenied(report.status())) {
      base::Log(base::Severity::kWarning,
                fmt::format("cannot read the reports in {}; run this as root", state_dir));
      break;
    } else if (!absl::IsNotFound(report.status())) {
      base::Log(base::Severity::kWarning, base::Message(report.status()));
    }
  }
  return reports;
}

}  // namespace guard
