// Files and the environment.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace base {

// No setting, key or token that we read comes near this.
inline constexpr std::size_t kMaxFileBytes = std::size_t{1} << 20;

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }
  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

// `errno` as a status that names `subject`.
absl::Status SystemError(std::string_view subject);

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     std::size_t max_bytes = kMaxFileBytes);

// The same, where "-" is standard input.
absl::StatusOr<std::string> ReadInput(const std::string& path, std::size_t max_bytes);

// For a name that nobody typed. It follows no link, and never waits for a FIFO. A relative path
// starts at `folder`.
absl::StatusOr<Descriptor> OpenRegularFile(const std::filesystem::path& path,
                                           int folder = AT_FDCWD);
absl::StatusOr<std::string> ReadRegularFile(const std::filesystem::path& path);

// Readers see the old content or the new, never a part. A regular file keeps its owner and mode.
// The temporary file's name starts with a dot and has no extension, so that neither the kubelet
// nor node_exporter picks it up.
absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view content,
                         mode_t new_mode = 0644);

// True also where we may not look: reading it then gives the better message.
bool MayExist(const std::filesystem::path& path);

// Sorted. With an error, the entries until then.
std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder,
                                              std::error_code& error);

// Whether a shell pattern is `path` itself, or matches the end of its part below `root`.
bool MatchesAny(const std::vector<std::string>& patterns, const std::filesystem::path& path,
                const std::filesystem::path& root);

// Empty when unset.
std::string Environment(const char* name);

}  // namespace base
