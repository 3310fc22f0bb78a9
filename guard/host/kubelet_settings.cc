#include "guard/host/kubelet_settings.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <sys/stat.h>

#include <map>

#include "base/file.h"
#include "base/plain_text.h"
#include "base/text.h"
#include "base/threads.h"
#include "base/yaml.h"
#include "cri/endpoint.h"
#include "guard/host/kubelet_process.h"

namespace guard {
namespace {

namespace fs = std::filesystem;

using Words = std::vector<std::string>;

// Every value of that flag, in order. Kubernetes takes underscores in a flag's name for dashes.
Words ValuesOf(const Words& words, std::string_view flag) {
  Words values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    if (absl::StrReplaceAll(words[i].substr(0, equals), {{"_", "-"}}) != flag) continue;
    if (equals != std::string::npos) {
      values.push_back(words[i].substr(equals + 1));
    } else if (i + 1 < words.size()) {
      values.push_back(words[++i]);
    }
  }
  return values;
}

std::string LastValueOf(const Words& words, std::string_view flag) {
  const Words values = ValuesOf(words, flag);
  return values.empty() ? "" : values.back();
}

class KubeletReader {
 public:
  explicit KubeletReader(const Process& process)
      : process_(process), words_(process.CommandLine()) {}

  KubeletSettings Read() {
    if (process_.name.starts_with("k3s")) return {.k3s = true};
    if (process_.name == "kubelite") words_ = ReadArgumentsFile();
    for (const fs::path& file : ConfigurationFiles()) ReadConfiguration(file);
    ReadGateFlags();
    const std::string endpoint = LastValueOf(words_, "--container-runtime-endpoint");
    return {.endpoint = endpoint.empty() ? endpoint_ : endpoint,
            .kubeconfig = Locate(LastValueOf(words_, "--kubeconfig")),
            .node_name = base::Lower(base::Trim(LastValueOf(words_, "--hostname-override"))),
            .streaming_gate = Gate()};
  }

 private:
  // Where we find what the kubelet calls `path`; empty unless that is root's alone to change. A
  // hardened unit may not follow the links in /proc, but a kubelet's unit starts it in "/".
  [[nodiscard]] fs::path Locate(const fs::path& path) const {
    if (path.empty()) return {};
    const fs::path plain = "/" / path;
    const fs::path linked =
        process_.folder() / (path.is_absolute() ? "root" : "cwd") / path.relative_path();
    for (const fs::path& each :
         path.is_absolute() ? std::array{plain, linked} : std::array{linked, plain}) {
      struct stat file {};
      if (stat(each.c_str(), &file) != 0) continue;
      return file.st_uid == 0 && (file.st_mode & S_IWOTH) == 0 ? each : fs::path();
    }
    // It may be yet to come, or closed to a user who is not root.
    return path.is_absolute() && base::MayExist(path) ? path : fs::path();
  }

  // MicroK8s keeps the kubelet's flags in $SNAP_DATA/args/kubelet, one or two words a line.
  [[nodiscard]] Words ReadArgumentsFile() const {
    const fs::path file = LastValueOf(words_, "--kubelet-args-file");
    const std::string data = file.parent_path().parent_path();
    const std::string common = fs::path(data).parent_path() / "common";
    const std::string text =
        absl::StrReplaceAll(base::ReadFile(Locate(file)).value_or(""), {{"${SNAP_DATA}", data},
                                                                        {"$SNAP_DATA", data},
                                                                        {"${SNAP_COMMON}", common},
                                                                        {"$SNAP_COMMON", common},
                                                                        {"\"", ""},
                                                                        {"'", ""}});
    Words words;
    for (const std::string& line : Words(absl::StrSplit(base::PlainText(text), '\n'))) {
      if (base::Trim(line).starts_with('#')) continue;
      for (const auto word : absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty()))
        words.emplace_back(word);
    }
    return words;
  }

  // A later one wins.
  [[nodiscard]] std::vector<fs::path> ConfigurationFiles() const {
    std::vector<fs::path> files;
    std::error_code error;
    for (fs::recursive_directory_iterator next(Locate(LastValueOf(words_, "--config-dir")), error),
         end;
         next != end; next.increment(error)) {
      if (next->path().extension() == ".conf") files.push_back(next->path());
    }
    std::ranges::sort(files);
    if (const std::string main = LastValueOf(words_, "--config"); !main.empty())
      files.insert(files.begin(), Locate(main));
    return files;
  }

  void ReadConfiguration(const fs::path& file) {
    const absl::StatusOr<base::Yaml::Pointer> read = base::ReadYamlMap(file);
    if (!read.ok()) {
      whole_ = false;
      endpoint_.clear();
      return;
    }
    std::error_code ignored;
    const base::Duration file_age =
        std::chrono::file_clock::now() - fs::last_write_time(file, ignored);
    if (file_age + std::chrono::seconds(2) < process_.Age()) whole_ = false;
    const base::Yaml& config = **read;
    if (const std::string_view endpoint = config["containerRuntimeEndpoint"].text();
        !endpoint.empty())
      endpoint_ = endpoint;
    const base::Yaml& gates = config["featureGates"];
    for (std::size_t i = 0; i < gates.keys().size(); ++i)
      gates_[std::string(gates.keys()[i].text())] = gates.items()[i].text();
  }

  void ReadGateFlags() {
    for (const std::string& list : ValuesOf(words_, "--feature-gates")) {
      for (const auto entry : absl::StrSplit(list, ',')) {
        const std::pair<std::string, std::string> gate = absl::StrSplit(entry, '=');
        gates_[std::string(base::Trim(gate.first))] = base::Trim(gate.second);
      }
    }
  }

  StreamingGate Gate() {
    if (!whole_) return StreamingGate::kUnknown;
    if (const auto on = base::ParseBool(gates_["CRIListStreaming"]); on.ok())
      return *on ? StreamingGate::kOn : StreamingGate::kOff;
    return base::ParseBool(gates_["AllAlpha"]).value_or(false) ? StreamingGate::kUnknown
                                                               : StreamingGate::kNotSet;
  }

  const Process& process_;
  Words words_;
  // The kubelet's default.
  std::string endpoint_ = base::MayExist(cri::kContainerdSocket) ? cri::kContainerdSocket : "";
  std::map<std::string, std::string> gates_;
  bool whole_ = true;  // Every configuration file could be read, as the kubelet read it.
};

class KubeletCache {
 public:
  std::optional<KubeletSettings> Get() {
    // Each search reads a file for every process.
    constexpr std::chrono::seconds kBetweenSearches{2};
    const base::Lock lock(mutex_);
    // A kubelet reads its files once, but writes its kubeconfig when it first joins a cluster.
    const bool settled = settings_ && (settings_->k3s || !settings_->kubeconfig.empty());
    if ((settled && process_.Runs()) || base::Steady::now() < next_search_) return settings_;
    next_search_ = base::Steady::now() + kBetweenSearches;
    if (const std::set<Process> found = FindKubelets(); found.size() == 1) {
      // "kubelet --version" is no kubelet.
      KubeletSettings read = KubeletReader(*found.begin()).Read();
      if (settled && !read.k3s && read.kubeconfig.empty()) return settings_;
      process_ = *found.begin();
      settings_ = std::move(read);
    }
    return settings_;
  }

 private:
  base::Mutex mutex_;
  Process process_ ABSL_GUARDED_BY(mutex_);
  std::optional<KubeletSettings> settings_ ABSL_GUARDED_BY(mutex_);
  base::Moment next_search_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::optional<KubeletSettings> RunningKubelet() {
  static KubeletCache cache;
  return cache.Get();
}

}  // namespace guard
