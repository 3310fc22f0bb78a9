// Chooses a file's reader, and accounts for every line that holds the setting.
#include "guard/audit/finding.h"
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

struct Masked {
  std::string text;       // With the same lines, and U+E000 for each placeholder.
  int first_line = 0;     // Of the first placeholder; zero if this is no template.
  int deciding_line = 0;  // The first that could matter and is inside a condition or a loop.
};

// Marks the placeholders of Jinja, Go, Terraform, ERB and ytt templates. Nothing is rendered.
Masked MaskTemplate(std::string_view text) {
  // Those that start with "#" are ytt's and makejinja's. To YAML, they look like comments.
  const std::string tag = R"((?:\{\{(?:[^{}]|\{\})*\}\}|\{%[^{}]*%\}|%\{[^{}]*\}|\{#[^{}]*#\}|)"
                          R"(<%[^%]*%>|#%[^%]*%#|#\{[^{}]*\}#|#@ .*))";
  const std::string start = R"((?:\{\{|\{%|%\{|<%|#%[- ]|#\{ |#@ )[-+~\s]*)";
  const RE2& opens = Pattern(start + R"((if|unless|for|range|with|define|block|macro|\S+ do)\b)");
  const RE2& closes = Pattern(start + R"(end(if|for|with|block|macro)?\b)");
  const RE2& prints_nothing =
      Pattern(R"(\{#|)" + start + R"(((else|els?if|set|ansible_managed)\b|/\*))");
  static constexpr auto kDeciding =
      R"((?i)terminated.?pod|controller|ExecStart|Environment|\b(command|args|value):|^[ '"-]*\d+\W*$)";
  if (!Holds(text, start)) return {std::string(text)};
  Masked masked;
  int depth = 0;
  ForEachPart(text, '\n', [&](Word line) {
    if (masked.first_line == 0 && Holds(line.text, start)) masked.first_line = line.line;
    std::string scratch = line.text;
    const int opened = RE2::GlobalReplace(&scratch, opens, "");
    const int closed = RE2::GlobalReplace(&scratch, closes, "");
    // A line of its own may become keys or items, so it must not join the scalar above.
    const bool prints = opened + closed == 0 && !RE2::PartialMatch(line.text, prints_nothing);
    RE2::Replace(&line.text, Pattern(R"(^(\s*))" + tag + R"(\s*$)"),
                 prints ? fmt::format("\\1\xee\x80\x80{}:", line.line) : "\\1#");
    RE2::GlobalReplace(&line.text, Pattern(tag), "\xee\x80\x80");
    if (depth + opened > 0 && masked.deciding_line == 0 && Holds(line.text, kDeciding))
      masked.deciding_line = line.line;
    depth = std::max(depth + opened - closed, 0);
    masked.text += line.text + "\n";
  });
  return masked;
}

absl::StatusOr<Subjects> ReadBySyntax(const std::vector<File>& files, bool of_this_host) {
  const File& file = files[0];
  // By the first line that is not a comment.
  const std::string start = R"(^(\s*[#;].*\n)*\s*)";
  if (files.size() > 1 || Holds(file.text, start + R"(\[(Unit|Service|Install)\])"))
    return ReadUnit(files, of_this_host);
  if (Holds(file.name, kSourceCode) ||
      Holds(file.name, R"((\.((ba)?sh|ps1|tf|hcl|nix|toml|txt)|file)$)"))
    return Subjects();
  if (!Holds(file.text, start + "--[^-]")) return ReadYaml(file);
  // The file names no program, so it has to show a flag that only the controller manager takes.
  constexpr auto kOwn = "(?m)^--(terminated|controllers|cluster-signing|.*service-account-(pr|cr))";
  if (!Holds(file.text, kOwn) && !file.name.ends_with("kube-controller-manager")) return Subjects();
  Subject subject{FormNamed("microk8s-args"), file.name, 1};
  ReadFlags(SplitWords({file.text, 1}), subject);
  return Subjects{subject};
}

int CountMentions(std::string text) {
  constexpr auto kMention =
      R"((?i)terminated.?pod.?gc.?threshold|\B-(podgc|pod-garbage-collector-controller))";
  return RE2::GlobalReplace(&text, Pattern(kMention), "");
}

// The first line that holds the setting, outside a comment, more often than it was read; or zero.
// A mention that a YAML alias or a variable uses twice can hide another on its line.
int FirstUnread(File file, Subjects& subjects) {
  // What the API records of an object's history repeats its settings.
  constexpr auto kHistory =
      R"(/last-applied-configuration"?: ?(?:\|(\r?\n).*|"(?:\\.|[^"\n])*")|f:terminated)";
  RE2::GlobalReplace(&file.text, Pattern(kHistory), R"(\1)");
  static constexpr auto kQuotedOrComment = R"(("(?:\\.|[^"\\])*"?|'[^']*')|^\s*[#;].*|\s#.*)";
  std::map<int, int> unread;  // How many mentions, by line.
  ForEachPart(file.text, '\n', [&](Word line) {
    RE2::GlobalReplace(&line.text, Pattern(kQuotedOrComment), R"(\1)");
    if (const int count = CountMentions(line.text); count > 0) unread[line.line] = count;
  });
  for (Subject& subject : subjects) {
    for (auto& [setting, value, name_line] : subject.arguments) {
      // In a string of several lines, a word has the string's first line.
      const auto line = unread.lower_bound(name_line);
      const int read = setting == Setting::kThreshold ? 1 : CountMentions(value.text);
      if (read == 0 || value.source != file.name || line == unread.end()) continue;
      line->second -= read;
      value.line = std::max(value.line, line->first);
    }
  }
  std::erase_if(unread, [](const auto& line) { return line.second <= 0; });
  return unread.empty() ? 0 : unread.begin()->first;
}

// That line may set or override the threshold, so no verdict stands, except on a command line.
void NoteUnread(const File& file, int line, const std::string& cause, Subjects& subjects) {
  const auto erased = std::erase_if(subjects, [&](Subject& each) {
    const bool command_line = each.form.places.empty() && each.form.spelling != Spelling::kAny;
    if ((command_line && each.Has(Setting::kThreshold)) || !each.obstacle.ok()) return false;
    each.unread_line = line;
    return each.form.scope != Scope::kCommandLine || !cause.empty();
  });
  const std::string why = "this line holds the setting, but could not be judged" + cause;
  const bool optional = !subjects.empty() && erased == 0;
  subjects.push_back(
      {FormNamed("other"), file.name, line, CannotTell(file.name, line, why), optional});
}

// Outside the known forms, only a threshold that reads as one counts. One silent section is enough.
// Of two thresholds, the tool decides which wins: kubeadm, for one, sorts its pairs by value.
void DropGuesses(Subjects& subjects) {
  const auto dropped = std::ranges::stable_partition(subjects, [](const Subject& each) {
    const auto given = each.Count(Setting::kThreshold);
    if (each.form.name != "other") return given < 2 || each.form.spelling != Spelling::kPairs;
    return given == 1 && !absl::IsInvalidArgument(Judge(each, {}).status());
  });
  if (dropped.empty() || dropped.size() < subjects.size())
    return subjects.resize(subjects.size() - dropped.size());
  subjects = {{subjects[0].form, subjects[0].source, subjects[0].line}};
}

}  // namespace

absl::StatusOr<Subjects> Recognise(std::vector<File> files, bool of_this_host) {
  for (File& file : files) file.text = base::PlainText(file.text);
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
    if (line > 0) NoteUnread(file, line, cause.empty() ? "" : ": " + cause, subjects);
  }
  if (!subjects.empty()) return subjects;
  RETURN_IF_ERROR(read.status());
  return absl::NotFoundError(files[0].name + ": no controller manager in it");
}

}  // namespace guard::audit
