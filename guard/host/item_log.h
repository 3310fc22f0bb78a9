// The file in the state directory that takes a prune's line for each item, so that a terminal shows
// only progress. No line is lost to a disk that is full, read-only or hanging: it goes to stderr.
#pragma once

#include <atomic>
#include <filesystem>

#include "base/file.h"
#include "base/write_queue.h"

namespace guard {

class ItemLog {
 public:
  explicit ItemLog(const std::filesystem::path& state_dir);

  void Add(std::string_view line);
  // For a command that is about to exit. The file's path, or empty if it has taken no line.
  std::filesystem::path Finish(base::Duration patience);

 private:
  struct File {
    std::filesystem::path path;
    std::optional<base::Descriptor> descriptor;
    bool failed = false;
    std::atomic<bool> has_lines = false;

    void Append(std::string_view line);
  };

  std::shared_ptr<File> file_ = std::make_shared<File>();
  base::WriteQueue queue_;
};

}  // namespace guard
