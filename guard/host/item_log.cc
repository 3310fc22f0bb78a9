#include "guard/host/item_log.h"

#include <sys/stat.h>

#include "base/stderr.h"

namespace guard {
namespace {

// Invalid unless it is a regular file, and no link.
base::Descriptor OpenToAppend(const std::filesystem::path& path) {
  constexpr off_t kMostBytes = 8 << 20;
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  struct stat old {};
  const bool exists = lstat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return base::Descriptor();
  if (exists && old.st_size > kMostBytes)
    std::filesystem::rename(path, path.string() + ".1", ignored);
  return base::Descriptor(open(
      path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
}

}  // namespace

void ItemLog::File::Append(std::string_view line) {
  if (!descriptor) descriptor = OpenToAppend(path);
  failed = failed || descriptor->get() < 0 || !base::WriteAll(descriptor->get(), line);
  if (failed) {
    base::WriteStderr(line);
  } else {
    has_lines = true;
  }
}

ItemLog::ItemLog(const std::filesystem::path& state_dir)
    : queue_([file = file_](std::string_view line) { file->Append(line); }) {
  file_->path = state_dir / "removed.log";
}

void ItemLog::Add(std::string_view line) {
  if (!queue_.Push(line)) base::WriteStderr(line);
}

std::filesystem::path ItemLog::Finish(base::Duration patience) {
  for (const std::string& line : queue_.Flush(patience)) base::WriteStderr(line);
  return file_->has_lines ? file_->path : "";
}

}  // namespace guard
