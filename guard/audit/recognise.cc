// Chooses a file's reader, and accounts for every line that holds the setting.
#include <set>

#include "guard/audit/finding.h"
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

absl::StatusOr<Subjects> ReadBySyntax(const std::vector<File>& files, bool of_this_host) {
  const File& file = files[0];
  // By the first line that is not a comment.
  const std::string start = R"(^(\s*[#;].*\n)*\s*)";
  if (files.size() > 1 || Holds(file.text, start + R"(\[(Unit|Service|Install)\])"))
    return ReadUnit(files, of_this_host);
  if (!Holds(file.text, start + "--[^-]")) return ReadYaml(file);
  // The file names no program, so it has to show a flag that only the controller manager takes.
  constexpr auto kOwn = "(?m)^--(terminated|controllers|cluster-signing|.*service-account-(pr|cr))";
  if (!Holds(file.text, kOwn) && !file.name.ends_with("kube-controller-manager")) return Subjects();
  Subject subject{FormNamed("microk8s-args"), file.name, 1};
  ReadFlags(SplitWords({file.text, 1}), subject);
  return Subjects{subject};
}

// The first line that holds the setting outside a comment, and gave no argument; or zero.
int FirstUnread(File file, Subjects& subjects) {
  std::erase(file.text, '\0');  // What remains of UTF-16 is enough for this.
  std::set<int> mentions;
  for (const Word& line : Split(file.text, '\n')) {
    if (!Holds(line.text, R"(^\s*[#;])") &&
        Holds(line.text, R"((?i)^([^#"]|"[^"]*"|\S#)*("[^"]*)?terminated.?pod.?gc.?threshold)"))
      mentions.insert(line.line);
  }
  std::set<int> unread = mentions;
  for (Subject& subject : subjects) {
    for (auto& [setting, value, name_line] : subject.arguments) {
      // In a string of several lines, a word has the string's first line.
      const auto line = mentions.lower_bound(name_line);
      if (setting != Setting::kThreshold || value.source != file.name || line == mentions.end())
        continue;
      unread.erase(*line);
      value.line = std::max(value.line, *line);
    }
  }
  return unread.empty() ? 0 : *unread.begin();
}

// That line may be what sets the threshold, so no default stands, except for a whole command line.
void ReportUnread(const File& file, int line, const std::string& cause, Subjects& subjects) {
  const auto erased = std::erase_if(subjects, [&](Subject& each) {
    if (each.Has(Setting::kThreshold) || !each.obstacle.ok()) return false;
    each.unread_line = line;
    return each.form.scope != Scope::kCommandLine || !cause.empty();
  });
  const std::string why = "this line holds the setting, but could not be judged" + cause;
  const bool optional = !subjects.empty() && erased == 0;
  subjects.push_back(
      {FormNamed("other"), file.name, line, CannotTell(file.name, line, why), optional});
}

// Outside the known forms, only a threshold that reads as one counts. One silent section is enough.
void DropGuesses(Subjects& subjects) {
  const auto dropped = std::ranges::stable_partition(subjects, [](const Subject& each) {
    if (each.form.name != "other") return true;
    return each.Has(Setting::kThreshold) && !absl::IsInvalidArgument(Judge(each, {}).status());
  });
  if (dropped.empty() || dropped.size() < subjects.size())
    return subjects.resize(subjects.size() - dropped.size());
  subjects = {{subjects[0].form, subjects[0].source, subjects[0].line}};
}

}  // namespace

absl::StatusOr<Subjects> Recognise(std::vector<File> files, bool of_this_host) {
  for (File& file : files)
    file.text = base::WithoutLoneReturns(base::WithoutByteOrderMark(file.text));
  Masked masked = MaskTemplate(files[0].text);
  std::swap(files[0].text, masked.text);
  absl::StatusOr<Subjects> read = ReadBySyntax(files, of_this_host);
  std::swap(files[0].text, masked.text);
  Subjects subjects = read.value_or(Subjects());
  DropGuesses(subjects);
  const std::string render = "this is a template; render it first";
  if (read.ok() ? masked.deciding_line > 0 && !std::ranges::all_of(subjects, &Subject::silent)
                : masked.first_line > 0) {
    read = CannotTell(files[0].name, std::max(masked.deciding_line, masked.first_line), render);
    subjects.clear();
  }
  MergePatches(subjects);
  const std::string cause = masked.first_line > 0 ? render : base::Message(read.status());
  for (const File& file : files) {
    const int line = FirstUnread(file, subjects);
    if (line > 0) ReportUnread(file, line, cause.empty() ? "" : ": " + cause, subjects);
  }
  if (!subjects.empty()) return subjects;
  RETURN_IF_ERROR(read.status());
  return absl::NotFoundError(files[0].name + ": no controller manager in it");
}

}  // namespace guard::audit
