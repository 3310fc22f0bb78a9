#include "guard/host/report_store.h"

#include <sys/file.h>

#include <algorithm>
#include <thread>

#include "base/file.h"
#include "base/text.h"
#include "guard/output/results.h"

namespace guard {
namespace {

using std::filesystem::path;

constexpr std::size_t kRescuesKept = 5;
constexpr std::size_t kPrunesKept = 3;

path PathOf(const path& folder, bool rescue, std::size_t number) {
  return folder / fmt::format("{}-{}.json", rescue ? "rescue" : "prune", number);
}

// Where a rescue that has yet to change anything waits, while every other file holds one that has.
path SparePath(const path& folder) { return PathOf(folder, true, kRescuesKept + 1); }

absl::StatusOr<output::Document> LoadReport(const path& file) {
  ASSIGN_OR_RETURN(const std::string text, base::ReadRegularFile(file));
  output::Document report = output::ReadDocument(text);
  if (!report["formatVersion"].is_number_integer())
    return base::Invalid("{}: this is not a report, or it is damaged", file.string());
  if (report["formatVersion"] != output::kReportFormat) {
    return base::Invalid("{}: its format {} is from a newer cri-guard; read the file itself",
                         file.string(), report["formatVersion"].dump());
  }
  report["file"] = file.string();
  if (!output::IsReport(report)) return base::Invalid("{}: the report is damaged", file.string());
  return report;
}

// The least is replaced first. A rescue that changed nothing has destroyed no evidence.
enum class Worth : std::uint8_t { kEmpty, kLittle, kEvidence };

struct Slot {
  path file;
  absl::StatusOr<output::Document> report = LoadReport(file);

  // Zero for a report from before these were given.
  [[nodiscard]] std::uint64_t sequence() const {
    const output::Document number =
        report.ok() ? report->value("sequence", output::Document()) : output::Document();
    return number.is_number_unsigned() ? number.get<std::uint64_t>() : 0;
  }
  // No clock decides between reports that have a sequence number.
  [[nodiscard]] auto age() const {
    std::error_code missing;
    return std::pair(sequence(), std::filesystem::last_write_time(file, missing));
  }
  [[nodiscard]] Worth worth() const {
    if (absl::IsNotFound(report.status())) return Worth::kEmpty;
    return report.ok() && output::ChangedTheNode(*report) ? Worth::kEvidence : Worth::kLittle;
  }
};

std::vector<Slot> LoadSlots(const path& folder, bool rescue) {
  std::vector<Slot> slots;
  for (std::size_t number = 1; number <= (rescue ? kRescuesKept + 1 : kPrunesKept); ++number)
    slots.push_back({PathOf(folder, rescue, number)});
  return slots;
}

// Null for a new incident.
const Slot* StoredOfIncident(const std::vector<Slot>& slots, std::optional<std::uint64_t> sequence,
                             const output::Document& part) {
  if (sequence) {
    const auto own = std::ranges::find(slots, *sequence, &Slot::sequence);
    return own == slots.end() ? nullptr : &*own;
  }
  const Slot& latest = *std::ranges::max_element(
      slots, {}, [](const Slot& each) { return std::pair(each.report.ok(), each.age()); });
  return latest.report.ok() && output::IsRescue(part) && output::OfOneOutage(*latest.report, part)
             ? &latest
             : nullptr;
}

path ChooseFile(const path& folder, std::vector<Slot> slots, const output::Document& report) {
  std::erase_if(slots, [&](const Slot& each) {
    std::error_code missing;
    return each.file == SparePath(folder) || is_directory(symlink_status(each.file, missing));
  });
  const auto least = std::ranges::min_element(
      slots, {}, [](const Slot& each) { return std::pair(each.worth(), each.age()); });
  const bool waits = least == slots.end() ||
                     (least->worth() == Worth::kEvidence && !output::ChangedTheNode(report));
  return waits ? SparePath(folder) : least->file;
}

std::uint64_t NextSequence(const path& folder) {
  std::uint64_t last = 0;
  for (const bool rescue : {true, false}) {
    for (const Slot& each : LoadSlots(folder, rescue)) last = std::max(last, each.sequence());
  }
  return last + 1;
}

// Nothing if it cannot be added to.
std::optional<output::Document> JoinedTo(const Slot* stored, const output::Document& part) try {
  if (stored == nullptr) return std::nullopt;
  output::Document report = output::Joined(*stored->report, part);
  report.erase("file");
  return report;
} catch (const output::Document::exception&) {
  return std::nullopt;
}

}  // namespace

bool KeepsState(const std::string& state_dir) {
  return !state_dir.empty() && base::Lower(state_dir) != "none";
}

ReportFile::Saved ReportFile::Save(const path& folder, Saved before, output::Document part) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const base::Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(lock.get(), LOCK_EX);
  if (before.unsaved) part = output::Joined(*before.unsaved, part);

  const std::vector<Slot> slots = LoadSlots(folder, output::IsRescue(part));
  const Slot* stored = StoredOfIncident(slots, before.sequence, part);
  const std::optional<output::Document> joined = JoinedTo(stored, part);
  output::Document report = joined.value_or(part);
  const std::uint64_t sequence =
      joined && stored->sequence() > 0 ? stored->sequence() : NextSequence(folder);
  report["sequence"] = sequence;
  const bool stays = joined && stored->file != SparePath(folder);
  const path file = stays ? stored->file : ChooseFile(folder, slots, report);

  const absl::Status status = base::ReplaceFile(file, base::Dump(report, 2) + "\n", 0600);
  if (status.ok()) {
    if (joined && file != stored->file) std::filesystem::remove(stored->file, ignored);
    return {file, sequence};
  }
  if (!before.unsaved) {
    base::Log(base::Severity::kWarning, "cannot save the report, and going on without it: " +
                                            base::Message(status) + "; see --state-dir");
  }
  return {{}, before.sequence, std::move(part)};
}

void ReportFile::Add(output::Document part) {
  if (!KeepsState(state_dir_)) return;
  std::packaged_task<Saved()> write(
      [folder = path(state_dir_), before = last_, part = std::move(part)]() mutable {
        return Save(folder, before.valid() ? std::exchange(before, {}).get() : Saved(),
                    std::move(part));
      });
  last_ = write.get_future();
  std::thread(std::move(write)).detach();
}

path ReportFile::Wait(base::Duration longest) {
  if (!last_.valid()) return {};
  if (last_.wait_for(longest) == std::future_status::ready) return last_.get().path;
  base::Log(base::Severity::kWarning,
            fmt::format("the report may be lost: the disk of {} does not answer", state_dir_));
  return {};
}

output::Document LoadReports(const std::string& state_dir) {
  output::Document reports = output::Document::array();
  if (!KeepsState(state_dir)) return reports;
  std::vector<Slot> slots = LoadSlots(state_dir, true);
  std::ranges::move(LoadSlots(state_dir, false), std::back_inserter(slots));
  std::ranges::stable_sort(slots, std::greater(), &Slot::age);
  for (const auto& [file, report] : slots) {
    if (report.ok()) {
      reports.push_back(*report);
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
