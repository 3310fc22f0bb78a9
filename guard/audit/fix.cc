#include "guard/audit/fix.h"

#include "base/file.h"
#include "base/log.h"
#include "guard/audit/finding.h"
#include "guard/audit/sources.h"

namespace guard::audit {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<fs::path> BackUp(const Fix& fix) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(fix.options.backup_dir));
  for (const fs::path& manifests :
       {fs::absolute(fix.manifest).parent_path(), fs::path(kKubeadmManifest).parent_path()}) {
    if (folder / "" != fs::weakly_canonical(manifests) / "") continue;
    return base::Invalid(
        "--backup-dir {} is the manifests folder, where the kubelet would run the backup; choose "
        "another folder",
        fix.options.backup_dir);
  }
  fs::create_directories(folder);
  const fs::path backup =
      folder / fmt::format("{}.{}.{}", fix.manifest.filename().string(),
                           base::FormatTime(std::chrono::system_clock::now()), getpid());
  RETURN_IF_ERROR(base::ReplaceFile(backup, fix.before, /*new_mode=*/0600));
  return backup;
}

enum class Process : std::uint8_t { kAbsent, kStarted, kSettled };

// One that cannot start shows the value too, for a moment. So the same process has to last.
Process AwaitProcess(const Fix& fix, const std::stop_token& stop) {
  const auto settled = std::min<base::Duration>(std::chrono::seconds(10), fix.options.wait / 3);
  const auto deadline = base::Steady::now() + fix.options.wait;
  std::map<int, base::Moment> first_seen;
  for (auto now = base::Steady::now(); now < deadline; now = base::Steady::now()) {
    const bool interrupted = stop.stop_requested();
    for (const auto& [pid, subject] : RunningManagers()) {
      if (Judge(subject, std::nullopt).value_or(Finding{}).configured != fix.value) continue;
      if (now - first_seen.try_emplace(pid, now).first->second >= settled) return Process::kSettled;
      if (interrupted) return Process::kStarted;
    }
    if (interrupted) break;
    base::Clock().Sleep(std::chrono::milliseconds(200), stop);
  }
  return Process::kAbsent;
}

// Whoever else has changed the file meanwhile knows something that we do not.
absl::Status Swap(const fs::path& path, const std::string& expected, const std::string& content) {
  ASSIGN_OR_RETURN(const std::string current, base::ReadFile(path, kMaxInputBytes + 1024));
  if (current != expected)
    return base::Invalid("{} was changed by someone else during the edit; run the command again",
                         path.string());
  return base::ReplaceFile(path, content);
}

}  // namespace

absl::StatusOr<fs::path> Apply(const Fix& fix, const std::stop_token& stop) try {
  const fs::path target = fs::canonical(fix.manifest);
  ASSIGN_OR_RETURN(const fs::path backup, BackUp(fix));
  RETURN_IF_ERROR(Swap(target, fix.before, fix.after));
  if (fix.options.wait == base::Duration()) return backup;
  base::Log(base::Severity::kInfo,
            "edited the manifest; waiting for the controller manager to restart",
            {{"backup", backup}, {"wait", base::FormatDuration(fix.options.wait)}});
  const Process process = AwaitProcess(fix, stop);
  if (process == Process::kSettled) return backup;
  if (process == Process::kStarted) {
    return base::Error(absl::StatusCode::kAborted,
                       "interrupted; the edit stays, because a controller manager has started with "
                       "the value {}; check that it keeps running, or restore {}",
                       fix.value, backup.string());
  }
  const std::string what =
      stop.stop_requested()
          ? "interrupted before a controller manager showed the value"
          : fmt::format("no controller manager kept running with the value {} within {}", fix.value,
                        base::FormatDuration(fix.options.wait));
  RETURN_IF_ERROR(base::Within(
      fmt::format("{}, and the backup {} could not be restored", what, backup.string()),
      Swap(target, fix.after, fix.before)));
  return base::Error(absl::StatusCode::kAborted,
                     "{}, so {} was restored from the backup; see the kubelet's log, or pass "
                     "--wait 0 for a file that no kubelet runs",
                     what, fix.manifest.string());
} catch (const fs::filesystem_error& error) {
  return base::Invalid("{}: {}", error.path1().string(), base::Lower(error.code().message()));
}

}  // namespace guard::audit
