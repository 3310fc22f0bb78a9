#include "guard/daemon/recovery_stamp.h"

#include "base/file.h"
#include "guard/state/state.h"

namespace guard {
namespace {

constexpr std::string_view kUnfinished = "unfinished\n";

}  // namespace

RecoveryStamp::RecoveryStamp() {
  const std::filesystem::path folder = base::Environment("RUNTIME_DIRECTORY");
  if (!folder.empty()) file_ = folder / "last-kubelet-restart";
}

base::Duration RecoveryStamp::Left() const {
  std::error_code missing;
  const auto written = std::filesystem::last_write_time(file_, missing);
  if (missing) return {};
  const base::Duration age = std::chrono::file_clock::now() - written;
  return std::clamp<base::Duration>(kBetweenRecoveries - age, {}, kBetweenRecoveries);
}

base::Duration RecoveryStamp::Wait() const {
  return base::ReadFile(file_).value_or("") == kUnfinished ? base::Duration() : Left();
}

void RecoveryStamp::Began() {
  if (file_.empty() || std::exchange(under_way_, true)) return;
  // A full disk must not stop the rescue.
  base::ReplaceFile(file_, Left() > base::Duration() ? "" : kUnfinished).IgnoreError();
}

void RecoveryStamp::Ended() {
  std::error_code ignored;
  if (std::exchange(under_way_, false)) std::filesystem::resize_file(file_, 0, ignored);
}

}  // namespace guard
