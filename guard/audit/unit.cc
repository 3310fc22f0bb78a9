// systemd units and environment files, as systemd reads them.
#include "base/file.h"
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

using Variables = std::map<std::string, Word>;

// A continued line becomes one text, in which SplitWords finds the right line for each word.
Command JoinedLines(const File& file) {
  Command lines;
  bool continued = false;
  ForEachPart(file.text, '\n', [&](const Word& each) {
    const std::string_view line = base::Trim(each.text);
    if (!continued && !Holds(line, "^[^#;]")) return;
    if (!continued) lines.push_back({"", each.line, file.name});
    if (!Holds(line, "^[#;]")) {
      lines.back().text += line.substr(0, line.find_last_not_of('\\') + 1);
      continued = Holds(line, R"((^|[^\\])(\\\\)*\\$)");  // Two backslashes stand for one.
    }
    if (continued) lines.back().text += " \\\n";
  });
  return lines;
}

// Takes "NAME=" off the word, and returns the name.
std::string TakeName(Word& word) {
  const std::string name = word.text.substr(0, word.text.find('='));
  word.text.erase(0, name.size() + 1);
  return std::string(base::Trim(name));
}

void Assign(Word word, Variables& variables) {
  const std::string name = TakeName(word);
  variables[name] = std::move(word);
}

// False if it could not be read. With "-" in front, it need not exist.
bool ReadEnvironmentFile(std::string_view path, Variables& variables) {
  const bool optional = base::Consume(path, "-") && !Holds(path, "[*?%]");
  absl::StatusOr<std::string> text = base::ReadFile(path);
  if (!text.ok()) return optional && absl::IsNotFound(text.status());
  RE2::GlobalReplace(&*text, Pattern(R"((?m)^[ \t]*[#;].*)"), "#");
  for (Command& words : SplitScript({*text, 1, std::string(path)}, Syntax::kSystemd)) {
    for (std::size_t i = 1; i < words.size(); ++i) words[0].text += " " + words[i].text;
    if (!words.empty()) Assign(words[0], variables);
  }
  return true;
}

// $NAME on its own becomes words; ${NAME} stays within its word. What is unknown stays as it is.
Command Expand(const Command& command, Variables& variables, bool unset_is_empty) {
  Command words;
  std::size_t added = 0;
  const RE2& braced = Pattern(R"((.*?)\$\{(\w+)\}(.*))");
  for (const Word& word : command) {
    std::string before, name, after;
    const bool alone = RE2::FullMatch(word.text, Pattern(R"(\$(\w+))"), &name);
    const bool uses = alone || RE2::FullMatch(word.text, braced, &before, &name, &after);
    if (!uses || added > base::kMaxFileBytes || (!unset_is_empty && !variables.contains(name))) {
      words.push_back(word);
      continue;
    }
    const Word& value = variables[name];
    added += value.text.size();
    if (alone) words = SplitWords(value, std::move(words), Syntax::kSystemd);
    if (!alone) words.emplace_back(value).text = before.append(value.text).append(after);
  }
  return words;
}

}  // namespace

Subjects ReadUnit(const std::vector<File>& files, bool of_this_host) {
  Subject model{FormNamed("systemd-unit")};
  std::map<std::string, Command> service;
  for (const File& file : files) {
    std::string section;
    for (Word& line : JoinedLines(file)) {
      const std::string key = TakeName(line);
      RE2::FullMatch(key, Pattern(R"((\[.*))"), &section);
      if (section != "[Service]") continue;
      model.NeedKnown({key, line.line, file.name});
      if (key == "ExecStart" && !line.text.empty() && !service[key].empty())
        model.Refuse(line, "systemd refuses a second ExecStart; put an empty one before it");
      if (line.text.empty()) service[key].clear();  // It takes back the earlier values.
      service[key] = SplitWords(line, std::move(service[key]), Syntax::kSystemd);
    }
  }
  Command& command = service["ExecStart"];
  if (command.empty()) return {};
  command[0].text.erase(0, command[0].text.find_first_not_of("-@:+!"));
  model.source = command[0].source;
  model.line = command[0].line;
  Variables variables;
  for (Word& each : service["Environment"]) Assign(each, variables);
  const bool known = std::ranges::all_of(service["EnvironmentFile"], [&](const Word& path) {
    return of_this_host && ReadEnvironmentFile(path.text, variables);
  });
  for (const Word& name : service["UnsetEnvironment"]) variables.erase(name.text);
  if (known) command = Expand(command, variables, of_this_host);
  Subjects subjects = ReadLaunches(command, model);
  for (Subject& each : subjects) {
    const std::string name = each.form.name == "k3s" ? "K3S_CONFIG_FILE" : "RKE2_CONFIG_FILE";
    if (variables.contains(name)) each.config = variables[name].text;
  }
  return subjects;
}

}  // namespace guard::audit
