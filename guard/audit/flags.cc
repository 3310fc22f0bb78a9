// Reads command lines as the controller manager, k3s and RKE2 do.
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

// Every other flag takes the next word as its value, whatever that looks like.
constexpr std::string_view kSwitches =
    "--((enable|disable|permit|use|skip)[-_].*|.*(profiling|logtostderr|split.stream|rest.clients)|"
    "leader.elect|allocate.node.cidrs|allow.untagged.cloud|authentication.(skip|tolerate).*|"
    "configure.cloud.routes|volume.host.allow.*|add.dir.header|one.output|version|help)";

// If `command` runs the controller manager, directly or through a wrapper, where its flags begin.
std::optional<std::size_t> FlagsStart(const Command& command) {
  std::string_view previous;
  for (std::size_t i = 0; i < command.size(); previous = command[i++].text) {
    const std::string_view word = command[i].text;
    if (Holds(word, "^-|=") || previous.ends_with("-log-file")) continue;
    if (Is(word, "(.*/)?kube-controller-manager")) return i + 1;
    if (word == "controller-manager" && previous.ends_with("hyperkube")) return i + 1;
    if (!Is(word, "(.*/)?(exec|env|go-runner|kube-log-runner|hyperkube|then|else)")) break;
  }
  return std::nullopt;
}

// Splits "--name=value", or takes the next word. A placeholder in a value is no other flag.
std::optional<Word> TakeValue(std::span<const Word>& words, bool takes_next, Word& name,
                              Subject& subject) {
  name = words.front();
  words = words.subspan(1);
  const std::size_t equals = name.text.find('=');
  std::optional<Word> value;
  if (Holds(name.text, R"(\s\xee\x80\x80)")) subject.NeedKnown(name);
  if (Holds(name.text, R"(^\s*([#;&|<]|\d?>))"))
    subject.Refuse(name, "the program would get this comment or shell syntax as an argument");
  if (equals != std::string::npos) {
    value.emplace(name).text.erase(0, equals + 1);
    name.text.resize(equals);
  } else if (takes_next && !words.empty()) {
    value = words.front();
    words = words.subspan(1);
  }
  subject.NeedKnown(name);
  return value;
}

}  // namespace

std::optional<Setting> KnownFlag(std::string_view name) {
  if (Is(name, "terminated[-_]pod[-_]gc[-_]threshold")) return Setting::kThreshold;
  return name == "controllers" ? std::optional(Setting::kControllers) : std::nullopt;
}

void ReadFlags(std::span<const Word> flags, Subject& subject) {
  for (Word flag; !flags.empty() && flags[0].text != "--";) {
    const bool takes_next = Is(flags[0].text, R"(--\S+|-v)") && !Is(flags[0].text, kSwitches);
    const std::optional<Word> value = TakeValue(flags, takes_next, flag, subject);
    std::string name;
    if (value && RE2::PartialMatch(value->text, Pattern("^--([^=]+)"), &name) && KnownFlag(name))
      subject.Refuse(*value, flag.text + " has no value, so it takes --" + name + " for one");
    if (!RE2::PartialMatch(flag.text, Pattern(R"(^-+(\S+))"), &name) || !KnownFlag(name)) continue;
    if (flag.text != "--" + name)
      subject.Refuse(flag, "the controller manager would refuse this; write --" + name + "=VALUE");
    if (!value) subject.Refuse(flag, "--" + name + " has no value");
    subject.Add({*KnownFlag(name), value.value_or(Word()), flag.line});
  }
}

void ReadBareFlag(Word flag, Subject& subject) {
  RE2::Replace(&flag.text, Pattern("^-*"), "--");
  // These add to the built-in list, which has "*".
  RE2::Replace(&flag.text, Pattern("^--controllers[-+]=(.*)"), R"(--controllers=\1,*)");
  ReadFlags({&flag, 1}, subject);
}

void ReadRancherOptions(std::span<const Word> options, Subject& subject) {
  for (Word name; !options.empty();) {
    const bool takes_next = Is(options[0].text, "--?(.*-arg|c|config|token|.*-(san|dir)|node-.*)");
    const std::optional<Word> value = TakeValue(options, takes_next, name, subject);
    if (value && Is(name.text, "--?kube-controller(-manager)?-arg")) ReadBareFlag(*value, subject);
    if (value && Is(name.text, "--?(config|c)")) subject.config = value->text;
    if (!Is(name.text, "--?disable-controller-manager")) continue;
    subject.Add({Setting::kDisabled, value.value_or(Word{"true", name.line, name.source})});
  }
}

Subjects ReadLaunches(const Command& command, const Subject& model) {
  const auto find = [](const Command& words, std::string_view expression) {
    return std::ranges::find_if(words, [&](const Word& word) { return Is(word.text, expression); });
  };
  // As in "sh -c", "bash -euxo pipefail -c" or "bash -ec".
  const auto flag = find(command, R"(-\w*c\w*)");
  const bool script = command.end() - flag > 1 && command[0].text.ends_with("sh");
  Subjects subjects;
  for (const Command& each : script ? SplitScript(flag[1]) : std::vector(1, command)) {
    const auto program = find(each, "(.*/)?(k3s|rke2)");
    if (const std::optional<std::size_t> start = FlagsStart(each)) {
      ReadFlags(std::span(each).subspan(*start), subjects.emplace_back(model));
    } else if (std::ranges::find(program, each.end(), "server", &Word::text) != each.end()) {
      Subject& server = subjects.emplace_back(model);
      server.form = FormNamed("server-options");
      server.form.name = program->text.ends_with("k3s") ? "k3s" : "rke2";
      ReadRancherOptions({program + 1, each.end()}, server);
    }
  }
  return subjects;
}

}  // namespace guard::audit
