#include "base/file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/text.h"

namespace base {
namespace {

absl::StatusOr<std::string> ReadToEnd(int file, const std::filesystem::path& path,
                                      std::size_t max_bytes) {
  std::string content;
  std::array<char, 16384> block{};
  if (struct stat info{}; fstat(file, &info) == 0)
    content.reserve(std::min(static_cast<std::size_t>(info.st_size), max_bytes + block.size()));
  while (content.size() <= max_bytes) {
    const ssize_t length = read(file, block.data(), block.size());
    // Whoever gave us standard input may have made it non-blocking.
    pollfd readable{.fd = file, .events = POLLIN, .revents = 0};
    if (length < 0 && errno == EAGAIN && file == STDIN_FILENO && poll(&readable, 1, -1) > 0)
      continue;
    if (length < 0) return SystemError(path.string());
    if (length == 0) return content;
    content.append(block.data(), static_cast<std::size_t>(length));
  }
  return Invalid("{}: larger than the limit of {}", path.string(), HumanSize(max_bytes));
}

}  // namespace

absl::Status SystemError(std::string_view subject) {
  // A short write sets none.
  const int error = errno != 0 ? errno : EIO;
  return Error(absl::ErrnoToStatusCode(error), "{}: {}", subject,
               Lower(std::generic_category().message(error)));
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, std::size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return SystemError(path.string());
  return ReadToEnd(file.get(), path, max_bytes);
}

absl::StatusOr<std::string> ReadInput(const std::string& path, std::size_t max_bytes) {
  // /dev/stdin cannot be opened if it is a socket, or another user's pipe.
  if (path == "-") return ReadToEnd(STDIN_FILENO, "standard input", max_bytes);
  return ReadFile(path, max_bytes);
}

absl::StatusOr<Descriptor> OpenRegularFile(const std::filesystem::path& path, int folder) {
  struct stat info {};
  // Merely opening a device can have an effect, so the kind is checked before too.
  if (fstatat(folder, path.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
    return SystemError(path.string());
  if (S_ISREG(info.st_mode)) {
    Descriptor file(openat(folder, path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (file.get() < 0 || fstat(file.get(), &info) != 0) return SystemError(path.string());
    if (S_ISREG(info.st_mode)) return file;
  }
  return Error(absl::StatusCode::kFailedPrecondition, "{}: not a regular file", path.string());
}

absl::StatusOr<std::string> ReadRegularFile(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const Descriptor file, OpenRegularFile(path));
  return ReadToEnd(file.get(), path, kMaxFileBytes);
}

absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view content,
                         mode_t new_mode) {
  std::string temporary = path.parent_path() / ".cri-guard-XXXXXX";
  const Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (file.get() < 0) return SystemError(path.string());
  struct stat old {};
  const bool existed = lstat(path.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  const bool done = write(file.get(), content.data(), content.size()) == std::ssize(content) &&
                    (!existed || fchown(file.get(), old.st_uid, old.st_gid) == 0) &&
                    fchmod(file.get(), existed ? old.st_mode & ALLPERMS : new_mode) == 0 &&
                    fsync(file.get()) == 0 && rename(temporary.c_str(), path.c_str()) == 0;
  if (done) return absl::OkStatus();
  absl::Status failure = SystemError(path.string());
  unlink(temporary.c_str());
  return failure;
}

bool MayExist(const std::filesystem::path& path) {
  return access(path.c_str(), F_OK) == 0 || errno == EACCES;
}

std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder,
                                              std::error_code& error) {
  std::vector<std::filesystem::path> paths;
  for (std::filesystem::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error))
    paths.push_back(next->path());
  std::ranges::sort(paths);
  return paths;
}

bool MatchesAny(const std::vector<std::string>& patterns, const std::filesystem::path& path,
                const std::filesystem::path& root) {
  return std::ranges::any_of(patterns, [&](const std::filesystem::path& typed) {
    const std::string pattern = (typed / "").lexically_normal().parent_path();
    const std::string below = path.lexically_relative(root);
    const std::string end = pattern.starts_with("**/") ? pattern.substr(3) : pattern;
    return fnmatch(("*/" + end).c_str(), ("/" + below).c_str(), 0) == 0 ||
           pattern == path.lexically_normal();
  });
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace base
