// The few ways in which YAML spells flags under a key.
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

using base::Yaml;

// A key need not be the flag's own name, except in a known form's map of flags.
std::optional<Setting> SettingOf(std::string_view key, int depth, Spelling spelling) {
  if (depth > 0 && spelling != Spelling::kAny) return KnownFlag(key);
  if (Holds(key, "(?i)terminated.?pod.?gc.?threshold$")) return Setting::kThreshold;
  if (depth <= 1 && key == "enabled") return Setting::kEnabled;
  if (depth <= 1 && Is(key, "disabled|disable-controller-manager")) return Setting::kDisabled;
  return KnownFlag(key);
}

// One of a map's entries, one of a list's items, or a scalar. `name` is null unless it is an entry.
void ReadPart(const Yaml& key, const Yaml* name, const Yaml& part, Subject& subject, int depth) {
  using enum Spelling;
  const Spelling found = name != nullptr ? kMap : part.map() ? kPairs : kFlags;
  if (subject.form.spelling != found && subject.form.spelling != kAny) {
    subject.NeedKnown(WordOf(name != nullptr ? *name : part));
    subject.Refuse(WordOf(part), "this is not how this format writes " + key.text);
  }
  if (found == kMap && KnownFlag(name->text)) subject.Replace(name->text);
  if (found == kMap) return ReadSection(*name, part, subject, depth + 1);
  if (found == kPairs) return ReadSection(part["name"], part["value"], subject, depth + 1);
  const Word flag{part.text, part.line, "", &part, key.text.substr(0, key.text.find('+'))};
  if (subject.form.spelling == kFlags) ReadBareFlag(flag, subject);
}

// A string or a list of flags, whose dashes may be missing.
void ReadWords(const Yaml& value, Subject& subject) {
  Command words = SplitWords(WordOf(value));
  for (const Yaml::Pointer& item : value.items) words = SplitWords(WordOf(*item), std::move(words));
  for (Word& word : words) RE2::Replace(&word.text, Pattern(R"(^\w[\w-]*=)"), R"(--\0)");
  ReadFlags(words, subject);
}

}  // namespace

void ReadSection(const Yaml& key, const Yaml& value, Subject& subject, int depth) {
  subject.NeedKnown(WordOf(key));
  const Spelling spelling = subject.form.spelling;
  const std::optional<Setting> setting = SettingOf(key.text, depth, spelling);
  if (!setting && depth > 0 && spelling != Spelling::kAny) return;
  if (!setting && spelling == Spelling::kFlags) subject.Replace(key.text);
  const bool flags =
      Holds(key.text, R"((?i)(args?|arguments|flags|opts|options|command|manager)\+?$)");
  if (flags && spelling == Spelling::kAny && !value.map()) ReadWords(value, subject);
  const auto read = [&](const Yaml* name, const Yaml& part) {
    if (!setting) return ReadPart(key, name, part, subject, depth);
    if (name != nullptr) subject.Refuse(WordOf(value), key.text + " is a map, not a value");
    if (Is(subject.form.name, "kubeadm|cluster-api")) NeedString(part, subject);
    subject.Add({*setting, {part.text, part.line, "", &part, key.text}, key.line});
  };
  if (value.scalar()) read(nullptr, value);
  for (std::size_t i = 0; i < value.items.size(); ++i)
    read(value.map() ? value.keys[i].get() : nullptr, *value.items[i]);
}

void NeedString(const Yaml& node, Subject& subject) {
  constexpr std::string_view kNumberOrBoolean =
      R"((?i)[-+]?(0[xob][\da-f_]+|(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?)|true|false|yes|no|on|off|y|n)";
  if (!node.items.empty() || (!node.quoted && Is(node.text, kNumberOrBoolean)))
    subject.Refuse(WordOf(node), "Kubernetes refuses what is not a string here; put it in quotes");
}

}  // namespace guard::audit
