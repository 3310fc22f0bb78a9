// Reads this host as its programs do.
#include "base/file.h"
#include "guard/audit/sources.h"

namespace guard::audit {
namespace {

// k3s and RKE2 read their files, and then their command line, which overrides them.
absl::StatusOr<Subjects> WithFiles(const Subject& launch) {
  if (!launch.rancher()) return Subjects{launch};
  const std::string standard = fmt::format("/etc/rancher/{}/config.yaml", launch.form.name);
  const auto distribution = launch.form.name == "k3s" ? Distribution::kK3s : Distribution::kRke2;
  ASSIGN_OR_RETURN(Subject whole,
                   ReadRancher(launch.config.empty() ? standard : launch.config, distribution));
  whole.Apply(launch);
  whole.optional = whole.obstacle.ok();  // A node that runs only etcd disables it on purpose.
  return Subjects{whole};
}

// The kubelet runs every file in this folder, backups included.
void AddManifests(Survey& survey) {
  const auto entries = Entries(std::filesystem::path(kKubeadmManifest).parent_path(), "(?s)[^.].*");
  if (!entries.ok()) return survey.Add(entries.status());
  for (const std::filesystem::path& path : *entries) {
    const absl::StatusOr<Subjects> read = ReadAlone(path);
    if (read.ok() || path.filename().string().starts_with("kube-controller-manager"))
      survey.Add(read);
  }
}

// False if the unit starts nothing that matters.
bool AddUnit(const std::string& name, bool running, Survey& survey) {
  const auto read =
      ReadUnitIn({"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system",
                  "/usr/lib/systemd/system", "/lib/systemd/system"},
                 name + ".service", /*on_host=*/true);
  if (!read.ok() && !(name == "k3s" && absl::IsNotFound(read.status()))) survey.Add(read);
  bool added = false;
  for (Subject each : read.value_or(Subjects())) {
    // RKE2 installs its server's unit on agents too.
    if (each.form.name == "rke2" && each.silent() && each.config.empty()) continue;
    each.optional = each.optional || running;
    survey.Add(WithFiles(each));
    added = true;
  }
  return added;
}

}  // namespace

std::map<int, Subject> RunningManagers() {
  std::map<int, Subject> managers;
  for (const std::filesystem::path& process : Entries("/proc", R"(\d+)").value_or(Paths())) {
    const int pid = std::stoi(process.filename());
    Command words = Split(base::ReadFile(process / "cmdline").value_or(""), '\0');
    for (Word& word : words) word.line = 0;
    // A wrapper's child is the process that counts.
    if (words.empty() || !Is(words[0].text, "(.*/)?(kube-controller-manager|hyperkube|k3s|rke2)"))
      continue;
    for (Subject& each :
         ReadLaunches(words, {FormNamed("process"), fmt::format("process {}", pid)})) {
      if (!each.silent() || !each.config.empty()) managers.emplace(pid, std::move(each));
    }
  }
  return managers;
}

Survey SurveyHost() {
  Survey survey;
  for (const auto& [pid, subject] : RunningManagers()) survey.Add(WithFiles(subject));
  for (Subject& each : survey.subjects) each.form.name = "process";
  const bool running = !survey.subjects.empty();
  AddManifests(survey);
  AddUnit("kube-controller-manager", running, survey);
  for (const std::string_view name : {"k3s", "rke2"}) {
    if (AddUnit(name == "k3s" ? "k3s" : "rke2-server", running, survey)) continue;
    // An agent has a configuration too, but none of a server's keys or data.
    if (!base::MayExist(fmt::format("/var/lib/rancher/{}/server/tls", name)) &&
        !ReadAlone(fmt::format("/etc/rancher/{}/config.yaml", name)).ok())
      continue;
    if (name == "k3s" && running) continue;  // Its process was read with its files.
    survey.Add(WithFiles({{.name = name}}));
    if (name == "k3s")
      survey.notes.emplace_back("no k3s.service, so k3s' command line was not read");
  }
  const std::string microk8s = "/var/snap/microk8s/current/args/kube-controller-manager";
  if (base::MayExist(microk8s)) survey.Add(ReadAlone(microk8s));
  std::erase_if(survey.subjects, std::mem_fn(&Subject::silent));
  return survey;
}

}  // namespace guard::audit
