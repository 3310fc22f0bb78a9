#include "guard/logs/print.h"

#include <absl/time/time.h>
#include <fmt/format.h>
#include <zlib.h>

#include <deque>
#include <map>
#include <set>

#include "base/stderr.h"
#include "base/text.h"
#include "guard/logs/entry.h"
#include "guard/output/terminal.h"

namespace guard::logs {
namespace {

absl::StatusOr<std::string> ChooseContainer(PodFolder& folder, std::string name,
                                            const std::function<std::string()>& default_container) {
  ASSIGN_OR_RETURN(std::vector<std::string> all, folder.List(""));
  std::ranges::sort(all);
  if (all.empty()) return base::Invalid("no container of this pod has a log");
  if (name.empty() && all.size() == 1) return all.front();
  const bool named = !name.empty();
  if (!named) name = default_container();
  if (std::ranges::count(all, name) == 0) {
    return base::Invalid("{}. Choose one with -c: {}",
                         name.empty() ? "this pod has several containers"
                                      : fmt::format("container {} has no log", name),
                         fmt::join(all, ", "));
  }
  if (!named)
    base::WriteStderr(base::Printable(fmt::format("Defaulted container \"{}\" out of: {}", name,
                                                  fmt::join(all, ", "))) +
                      "\n");
  return name;
}

// Oldest first: RUN.log.TIME, with or without .gz, and then RUN.log.
// The last run is the newest with a file, also while its container waits to restart.
absl::StatusOr<std::vector<std::string>> FilesOfRun(const std::vector<std::string>& names,
                                                    const std::string& container, bool previous) {
  std::map<std::int64_t, std::set<std::string>> by_run;
  for (const std::string& name : names) {
    const std::size_t dot = name.find('.');
    const absl::StatusOr<std::int64_t> run = base::ParseInteger(name.substr(0, dot));
    const std::string rest = name.substr(std::min(dot, name.size()));
    if (run.ok() && (rest == ".log" || rest.starts_with(".log.")) && !rest.ends_with(".tmp"))
      by_run[*run].insert(name);
  }
  if (by_run.empty()) return base::Invalid("container {} has no log", container);
  const std::int64_t run = by_run.rbegin()->first - (previous ? 1 : 0);
  if (!by_run.contains(run))
    return base::Invalid("container {} has no log of a previous run", container);
  const std::set<std::string>& all = by_run[run];
  std::vector<std::string> files;
  // The kubelet deletes a file only after it has compressed it.
  std::ranges::copy_if(all, std::back_inserter(files),
                       [&](const std::string& name) { return !all.contains(name + ".gz"); });
  std::ranges::stable_partition(files,
                                [](const std::string& name) { return !name.ends_with(".log"); });
  return files;
}

// zlib reads a file that is not compressed too.
absl::Status ForEachLine(const base::Descriptor& file,
                         const std::function<void(std::string_view)>& take) {
  // A runtime cuts lines at 16 KiB by default.
  constexpr std::size_t kLongestLine = std::size_t{64} << 20;
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> input(gzdopen(dup(file.get()), "rb"),
                                                            gzclose);
  if (!input) return base::SystemError("cannot open it");
  std::string piece(std::size_t{1} << 16, '\0');
  std::string line;
  for (int got = 0; (got = gzread(input.get(), piece.data(), piece.size())) > 0;) {
    for (std::string_view rest(piece.data(), got); !rest.empty();) {
      const std::size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
      line += rest.substr(0, length);
      rest.remove_prefix(length);
      if (line.size() > kLongestLine) return base::Invalid("a line is over 64 MiB");
      if (!line.ends_with('\n')) continue;
      take(line);
      line.clear();
    }
  }
  if (!line.empty()) take(line);
  int error = Z_OK;
  gzerror(input.get(), &error);
  return error == Z_OK ? absl::OkStatus() : absl::DataLossError("it is damaged, or cut short");
}

class Printer {
 public:
  explicit Printer(const Options& options) : options_(options) {}

  void Add(Entry entry) {
    if (!options_.tail) return Print(entry);
    tail_.push_back(std::move(entry));
    if (tail_.size() > *options_.tail) tail_.pop_front();
  }

  void End() {
    for (const Entry& entry : tail_) Print(entry);
  }

 private:
  void Print(const Entry& entry) {
    if (options_.timestamps && starts_line_)
      output::Write(absl::FormatTime("%Y-%m-%dT%H:%M:%E9SZ ", absl::FromChrono(entry.time),
                                     absl::UTCTimeZone()));
    output::Write(terminal_ ? ForTerminal(entry.text) : entry.text);
    starts_line_ = entry.text.ends_with('\n');
  }

  const Options& options_;
  const bool terminal_ = isatty(STDOUT_FILENO) != 0;
  std::deque<Entry> tail_;
  bool starts_line_ = true;
};

}  // namespace

absl::Status PrintLog(PodFolder& folder, const Options& options,
                      const std::function<std::string()>& default_container) {
  ASSIGN_OR_RETURN(const std::string container,
                   ChooseContainer(folder, options.container, default_container));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List(container));
  ASSIGN_OR_RETURN(const std::vector<std::string> files,
                   FilesOfRun(names, container, options.previous));
  Printer printer(options);
  // One bad file does not cost the reader the others.
  absl::Status status;
  for (const std::string& name : files) {
    const absl::StatusOr<base::Descriptor> file = folder.Open(container, name);
    std::uint64_t lines = 0;
    std::uint64_t entries = 0;
    const auto take = [&](std::string_view line) {
      ++lines;
      std::optional<Entry> entry = ParseEntry(line);
      if (!entry) return;
      ++entries;
      printer.Add(*std::move(entry));
    };
    status.Update(file.ok() ? base::Within("cannot read all of " + name, ForEachLine(*file, take))
                            : file.status());
    if (lines > 0 && entries == 0)
      status.Update(base::Invalid("{} is not in a container runtime's log format", name));
  }
  printer.End();
  return status;
}

}  // namespace guard::logs
