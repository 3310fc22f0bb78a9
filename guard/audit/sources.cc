#include "guard/audit/sources.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/file.h"
#include "base/text.h"

namespace guard::audit {
namespace {

namespace fs = std::filesystem;
using Subjects = std::vector<Subject>;

// Sorted, and without those whose name starts with a dot.
std::vector<fs::path> Entries(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; next != end; next.increment(error)) {
    if (!next->path().filename().string().starts_with('.')) paths.push_back(next->path());
  }
  std::ranges::sort(paths);
  return paths;
}

fs::path Absolute(const fs::path& path) {
  std::error_code ignored;
  return fs::absolute(path, ignored).lexically_normal();
}

absl::StatusOr<Subjects> ReadWithDropIns(const fs::path& config, Distribution distribution) {
  std::vector<fs::path> paths = Entries(config.string() + ".d");
  std::erase_if(paths, [](const fs::path& path) {
    const std::string extension = base::Lower(path.extension().string());
    return extension != ".yaml" && extension != ".yml";
  });
  if (base::MayExist(config)) paths.insert(paths.begin(), config);
  std::vector<Layer> layers;
  for (const fs::path& path : paths) {
    ASSIGN_OR_RETURN(base::Yaml::Pointer document, base::ReadYamlMap(path));
    layers.push_back({path, std::move(document)});
  }
  // A server needs no configuration at all.
  if (layers.empty()) layers.push_back({config, std::make_shared<const base::Yaml>()});
  ASSIGN_OR_RETURN(Subject subject,
                   ReadRancher(layers, DistributionOf(Absolute(config).string(), distribution)));
  return Subjects{std::move(subject)};
}

absl::StatusOr<Subjects> ReadOne(const std::string& file,
                                 Distribution distribution = Distribution::kAuto) {
  ASSIGN_OR_RETURN(const std::string text,
                   base::ReadFile(file == "-" ? "/dev/stdin" : file, kMaxInputBytes));
  return Recognise(text, file, distribution);
}

void AddManifests(Survey& survey) {
  // The kubelet runs every file in this folder, backups included.
  const fs::path folder = fs::path(kKubeadmManifest).parent_path();
  if (base::MayExist(folder) && access(folder.c_str(), R_OK | X_OK) != 0) {
    return survey.Add(base::SystemError(folder.string()));
  }
  for (const fs::path& path : Entries(folder)) {
    const absl::StatusOr<Subjects> read = ReadOne(path);
    if (read.ok() || path.filename().string().starts_with("kube-controller-manager"))
      survey.Add(read);
  }
}

}  // namespace

void Survey::Add(absl::StatusOr<Subjects> read) {
  if (!read.ok()) return errors.push_back(base::Message(read.status()));
  subjects.insert(subjects.end(), read->begin(), read->end());
}

Survey SurveyFiles(const std::vector<std::string>& files, Distribution distribution) {
  Survey survey;
  std::set<fs::path> configs_read;
  for (const std::string& file : files) {
    const absl::StatusOr<Subjects> read = ReadOne(file, distribution);
    const fs::path folder = Absolute(file).parent_path();
    const fs::path config = folder.filename() == "config.yaml.d"
                                ? folder.parent_path() / "config.yaml"
                                : fs::path(file);
    const bool is_rancher =
        read.ok() && (read->front().form == "k3s" || read->front().form == "rke2");
    // Such a file need not mention the controller manager: another part, or the default, applies.
    const bool placed_as_rancher =
        absl::IsNotFound(read.status()) && base::MayExist(file) &&
        config.filename() == "config.yaml" &&
        DistributionOf(Absolute(file).string(), distribution) != Distribution::kAuto;
    std::error_code ignored;
    if ((!is_rancher && !placed_as_rancher) || !fs::is_regular_file(file, ignored)) {
      survey.Add(read);
    } else if (configs_read.insert(Absolute(config)).second) {
      survey.Add(ReadWithDropIns(config, distribution));
    }
  }
  return survey;
}

std::map<int, Subject> RunningManagers() {
  std::map<int, Subject> managers;
  for (const fs::path& process : Entries("/proc")) {
    const auto pid = base::ParseInteger(process.filename().string());
    if (!pid.ok()) continue;
    std::istringstream line(base::ReadFile(process / "cmdline").value_or(""));
    std::vector<Word> words;
    for (std::string word; std::getline(line, word, '\0');) words.push_back({word});
    // A wrapper's child is the process that counts.
    const std::optional<std::size_t> start = FlagsStart(words);
    if (!start || (*start > 1 && !words[0].text.ends_with("hyperkube"))) continue;
    Subject subject{.source = fmt::format("process {}", *pid), .form = "process"};
    auto arguments = ReadFlags(std::span(words).subspan(*start), subject.source);
    // One whose flags are wrong is about to exit.
    if (!arguments.ok()) continue;
    subject.arguments = *std::move(arguments);
    managers.emplace(*pid, std::move(subject));
  }
  return managers;
}

Survey SurveyHost() {
  Survey survey;
  for (auto& [pid, subject] : RunningManagers()) survey.subjects.push_back(std::move(subject));
  const bool running = !survey.subjects.empty();
  AddManifests(survey);
  for (const std::string name : {"k3s", "rke2"}) {
    const fs::path config = "/etc/rancher/" + name + "/config.yaml";
    // An agent has a configuration too, but no server's data.
    if (base::MayExist("/var/lib/rancher/" + name + "/server/tls") || ReadOne(config).ok())
      survey.Add(ReadWithDropIns(config, Distribution::kAuto));
  }
  for (const char* file : {"/var/snap/microk8s/current/args/kube-controller-manager",
                           "/etc/systemd/system/kube-controller-manager.service",
                           "/usr/lib/systemd/system/kube-controller-manager.service"}) {
    if (!base::MayExist(file)) continue;
    const absl::StatusOr<Subjects> read = ReadOne(file);
    if (running && absl::IsFailedPrecondition(read.status())) {
      survey.notes.push_back(
          fmt::format("{} takes its flags from a variable, so only the process was checked", file));
    } else {
      survey.Add(read);
    }
    break;
  }
  return survey;
}

}  // namespace guard::audit
