// A pod's folder of logs, on this machine.
#include <fcntl.h>
#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "guard/logs/folder.h"

namespace guard::logs {
namespace {

namespace fs = std::filesystem;

absl::Status CannotRead(const fs::path& path, const std::error_code& error) {
  const bool denied = error == std::errc::permission_denied;
  return base::Error(error == std::errc::no_such_file_or_directory ? absl::StatusCode::kNotFound
                                                                   : absl::StatusCode::kUnknown,
                     "cannot read {}: {}{}", path.string(), base::Lower(error.message()),
                     denied ? "; run this as root" : "");
}

absl::StatusOr<std::vector<std::string>> NamesIn(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error))
    names.push_back(each->path().filename());
  if (error) return CannotRead(folder, error);
  return names;
}

class DiskFolder final : public PodFolder {
 public:
  explicit DiskFolder(fs::path path) : path_(std::move(path)) {}

  absl::StatusOr<std::vector<std::string>> List(const std::string& container) override {
    return NamesIn(path_ / container);
  }

  absl::StatusOr<base::Descriptor> Open(const std::string& container,
                                        const std::string& file) override {
    const fs::path path = path_ / container / file;
    std::error_code error;
    if (fs::is_symlink(path, error) && !fs::exists(path, error))
      return base::Invalid(
          "{} links to a file that is gone, or not visible from here. Docker deletes a log with "
          "its container.",
          path.string());
    if (!fs::is_regular_file(path, error))
      return error ? CannotRead(path, error) : base::Invalid("{} is not a file", path.string());
    base::Descriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (opened.get() < 0) return CannotRead(path, {errno, std::generic_category()});
    return opened;
  }

 private:
  fs::path path_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<PodFolder>> FindOnDisk(const fs::path& root,
                                                      const std::string& pod_namespace,
                                                      const std::string& pod) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, NamesIn(root));
  // Neither name can hold an underscore.
  const std::string middle = fmt::format("_{}_", pod);
  std::set<std::pair<fs::file_time_type, std::string>> found;
  std::set<std::string> elsewhere;
  for (const std::string& name : names) {
    const std::size_t at = name.find('_');
    if (at == std::string::npos || !std::string_view(name).substr(at).starts_with(middle)) continue;
    std::error_code vanished;
    if (name.substr(0, at) == pod_namespace)
      found.emplace(fs::last_write_time(root / name, vanished), name);
    elsewhere.insert(name.substr(0, at));
  }
  if (!found.empty()) return std::make_unique<DiskFolder>(root / found.rbegin()->second);
  return base::Error(absl::StatusCode::kNotFound, "{} has no logs of pod {}/{}. {}", root.string(),
                     pod_namespace, pod,
                     elsewhere.empty()
                         ? "The pod is on another node, or it was deleted or evicted, and the "
                           "kubelet has deleted its logs."
                         : fmt::format("A pod of that name is in another namespace; add -n {}",
                                       fmt::join(elsewhere, " or -n ")));
}

}  // namespace guard::logs
