#include "guard/audit/sources.h"

#include <set>

#include "base/file.h"

namespace guard::audit {
namespace {

namespace fs = std::filesystem;

constexpr auto kOfControlPlane =
    R"(kube-controller-manager|kubeadm\.k8s|controlplane\b|talosVersion|k0sproject|tls-san)";

// `distribution` if it was given, else the name nearest the file. Only its own folder settles that.
void SetDistribution(Subject& subject, Distribution distribution, const std::string& path) {
  std::string name = distribution == Distribution::kRke2 ? "rke2" : "k3s";
  constexpr auto kGuess =
      "assumed to be k3s; for RKE2, which defaults to 1000, pass --distribution rke2";
  const bool given = distribution != Distribution::kAuto;
  if (!given) RE2::PartialMatch(path, Pattern(".*(k3s|rke2)"), &name);
  const bool settled = given || Holds(path, "/" + name + "/[^/-][^/]*$");
  if (!settled) subject.form.caveat = kGuess;
  if (name == "k3s") return;
  const Form k3s = std::exchange(subject.form, FormNamed("rke2"));
  std::tie(subject.form.scope, subject.form.patch) = std::tie(k3s.scope, k3s.patch);
  if (!settled) subject.form.preset.reset();
  for (const auto& [setting, value, name_line] : subject.arguments) {
    if (value.list == "kube-controller-arg" && name_line > 0)
      subject.Refuse(value, "RKE2 ignores this key");
  }
}

struct FileReader {
  const Options& options;
  Distribution distribution = options.distribution;
  Survey survey;
  std::set<std::string> done;

  // With its drop-ins, or with what it is a drop-in of. Empty if that was read already.
  absl::StatusOr<Subjects> Read(const std::string& file, bool named) {
    std::string main = file;
    const RE2& drop_in = Pattern(R"((.*\.(?:service|yaml))\.d/[^/]*\.(?:conf|ya?ml))");
    if (!RE2::FullMatch(file, drop_in, &main)) RE2::FullMatch(Absolute(file), drop_in, &main);
    const fs::path path = main;
    if (main.ends_with(".service") && !Holds(file, "ya?ml$") && base::MayExist(file)) {
      if (!done.insert(Absolute(main)).second) return Subjects();
      return ReadUnitIn({path.parent_path()}, path.filename(), /*on_host=*/false);
    }
    absl::StatusOr<Subjects> read = ReadAlone(file);
    // Such a file need not mention the controller manager: another part, or the default, applies.
    const bool placed =
        named && absl::IsNotFound(read.status()) && base::MayExist(file) &&
        Holds(Absolute(main), distribution == Distribution::kAuto ? "(k3s|rke2)[^/]*/config.yaml$"
                                                                  : "/config.yaml$");
    if (!placed && (!read.ok() || read->front().form.places != FormNamed("k3s").places))
      return read;
    if (!placed && !base::MayExist(main + ".d")) {
      SetDistribution(read->front(), distribution, Absolute(file));
      return read;
    }
    if (!done.insert(Absolute(main)).second) return Subjects();
    ASSIGN_OR_RETURN(Subject subject, ReadRancher(main, distribution));
    if (!base::MayExist(main)) subject.form.scope = Scope::kFragment;
    return Subjects{subject};
  }

  // Links are skipped: they may lead in a circle, or out of the repository.
  void Walk(const fs::path& folder, const fs::path& root) {
    const absl::StatusOr<Paths> entries = Entries(folder, "(?s).*");
    if (!entries.ok()) return survey.Add(entries.status());
    for (const fs::path& path : *entries) {
      std::error_code ignored;
      const fs::file_status type = fs::symlink_status(path, ignored);
      if (path.filename() == ".git" || base::MatchesAny(options.exclude, path, root)) continue;
      if (fs::is_directory(type)) {
        Walk(path, root);
      } else if (!fs::is_regular_file(type) || !AddIfRelated(path.lexically_normal())) {
        ++*survey.skipped;
      }
    }
  }

  bool AddIfRelated(const std::string& file) {
    if (Holds(file, kSourceCode)) return false;
    absl::StatusOr<std::string> text = base::ReadFile(file, kMaxInputBytes);
    if (text.ok()) *text = base::PlainText(*text);
    if (text.ok() && !MayBeRelated(*text)) return false;
    const absl::StatusOr<Subjects> read = text.ok() ? Read(file, /*named=*/false) : text.status();
    if (read.ok() && !read->empty() && std::ranges::all_of(*read, &Subject::silent)) return false;
    const bool yaml = Holds(file, R"(\.(ya?ml|json)\b[^/]*$)");  // No other kind need parse.
    const absl::Status why = read.ok() && !read->empty() ? read->back().obstacle : read.status();
    const bool broken = yaml && Holds(base::Message(why), ": invalid YAML: ") &&
                        Holds(text.value_or(""), kOfControlPlane);
    for (const Subject& each : read.value_or(Subjects()))
      survey.subjects.emplace_back(each).optional = !broken;
    if (read.ok() || (text.ok() && (absl::IsNotFound(read.status()) || !yaml))) return read.ok();
    auto& list = broken || absl::IsPermissionDenied(read.status()) ? survey.errors : survey.notes;
    list.push_back(base::Message(read.status()));
    return true;
  }
};

}  // namespace

void Survey::Add(const absl::StatusOr<Subjects>& read) {
  if (!read.ok()) return errors.push_back(base::Message(read.status()));
  subjects.insert(subjects.end(), read->begin(), read->end());
}

absl::StatusOr<Paths> Entries(const fs::path& folder, std::string_view names) {
  std::error_code error;
  Paths paths = base::ListFolder(folder, error);
  std::erase_if(paths, [&](const fs::path& path) { return !Is(path.filename().string(), names); });
  if (!error || error == std::errc::no_such_file_or_directory) return paths;
  return base::Invalid("{}: {}", folder.string(), base::Lower(error.message()));
}

absl::StatusOr<Subjects> ReadAlone(const std::string& file) {
  ASSIGN_OR_RETURN(auto text, base::ReadInput(file, kMaxInputBytes));
  return Recognise({{file, std::move(text)}});
}

absl::StatusOr<Subjects> ReadUnitIn(const Paths& folders, const std::string& name, bool on_host) {
  std::map<std::string, fs::path> parts;  // The unit has the empty name, and so comes first.
  for (const fs::path& folder : folders) {
    if (base::MayExist(folder / name)) parts.emplace("", folder / name);
    ASSIGN_OR_RETURN(const Paths drop_ins, Entries(folder / (name + ".d"), R"(.+\.conf)"));
    for (const fs::path& path : drop_ins) parts.emplace(path.filename(), path);
  }
  std::vector<File> files;
  for (const auto& [order, path] : parts) {
    ASSIGN_OR_RETURN(files.emplace_back(File{path}).text, base::ReadFile(path, kMaxInputBytes));
  }
  // An empty unit, such as a link to /dev/null, is masked.
  if (files.empty() || (on_host && files[0].text.empty())) return Subjects();
  return Recognise(files, on_host);
}

absl::StatusOr<Subject> ReadRancher(const fs::path& config, Distribution distribution) {
  ASSIGN_OR_RETURN(Paths paths, Entries(config.string() + ".d", R"((?i).*\.ya?ml)"));
  if (base::MayExist(config)) paths.insert(paths.begin(), config);
  Subject whole{{"k3s", "", "", FormNamed("k3s").remedy}, config, 1};
  for (const fs::path& path : paths) {
    const absl::StatusOr<Subjects> parts = ReadAlone(path);
    if (!absl::IsNotFound(parts.status())) RETURN_IF_ERROR(parts.status());
    for (const Subject& part : parts.value_or(Subjects())) {
      if (!part.rancher() && part.Has(Setting::kThreshold))
        whole.Refuse({"", part.line, path}, "the flag belongs under kube-controller-manager-arg");
      if (!part.optional) whole.Apply(part);
    }
  }
  SetDistribution(whole, distribution, Absolute(config));
  return whole;
}

Survey SurveyFiles(const std::vector<std::string>& operands, const Options& options) {
  FileReader reader{options};
  Paths folders;
  for (const std::string& operand : operands) {
    if (std::error_code ignored; operand != "-" && fs::is_directory(operand, ignored)) {
      folders.emplace_back(operand);
    } else {
      reader.survey.Add(reader.Read(operand, /*named=*/true));
    }
  }
  MergePatches(reader.survey.subjects);
  for (Subject& each : reader.survey.subjects) {
    if (each.names_files && operands.size() == 1)
      each.Doubt(each.line, "it names patches; audit its folder");
  }
  if (!folders.empty()) reader.survey.skipped = 0;
  for (const fs::path& folder : folders) reader.Walk(folder, folder);
  WithholdPatched(reader.survey.subjects);
  return std::move(reader.survey);
}

}  // namespace guard::audit
