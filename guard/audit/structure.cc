// Finds controller managers in YAML and JSON by structure: at any depth, and in embedded documents.
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

using base::Yaml;

// `key` names the controller manager, its flags, or one setting.
void ReadSection(const Yaml& key, const Yaml& value, Subject& subject, int depth = 0);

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
    subject.Refuse(WordOf(part), "this is not how this format writes " + WordOf(key).text);
  }
  if (found == kMap && KnownFlag(name->text())) subject.Replace(name->text());
  if (found == kMap) return ReadSection(*name, part, subject, depth + 1);
  if (found == kPairs) return ReadSection(part["name"], part["value"], subject, depth + 1);
  const std::string_view list = key.text().substr(0, key.text().find('+'));
  if (subject.form.spelling == kFlags) ReadBareFlag(WordOf(part, list), subject);
}

// A string or a list of flags, whose dashes may be missing.
void ReadWords(const Yaml& value, Subject& subject) {
  Command words = SplitWords(WordOf(value));
  for (const Yaml& item : value.items()) words = SplitWords(WordOf(item), std::move(words));
  for (Word& word : words) RE2::Replace(&word.text, Pattern(R"(^\w[\w-]*=)"), R"(--\0)");
  ReadFlags(words, subject);
}

void ReadSection(const Yaml& key, const Yaml& value, Subject& subject, int depth) {
  subject.NeedKnown(WordOf(key));
  if (value.items().size() > kMostWords)
    return subject.Doubt(key.line, "this has over 10000 words");
  const Spelling spelling = subject.form.spelling;
  const std::optional<Setting> setting = SettingOf(key.text(), depth, spelling);
  if (!setting && depth > 0 && spelling != Spelling::kAny) return;
  if (!setting && spelling == Spelling::kFlags) subject.Replace(key.text());
  // Some tools leave such a key out, as kops does. Others pass an empty value, as kubeadm does.
  const bool empty = !value.scalar() && value.items().empty() && subject.form.name != "kops";
  if (empty && setting && setting != Setting::kThreshold)
    subject.Doubt(key.line, WordOf(key).text + " has no value; give it one, or remove it");
  const bool flags =
      Holds(key.text(), R"((?i)(args?|arguments|flags|opts|options|command|manager)\+?$)");
  if (flags && spelling == Spelling::kAny && !value.map()) ReadWords(value, subject);
  const auto read = [&](const Yaml* name, const Yaml& part) {
    if (!setting) return ReadPart(key, name, part, subject, depth);
    if (name != nullptr) subject.Refuse(WordOf(value), WordOf(key).text + " is a map");
    if (Is(subject.form.name, "kubeadm|cluster-api")) NeedString(part, subject);
    subject.Add({*setting, WordOf(part, key.text()), key.line});
  };
  if (value.scalar()) read(nullptr, value);
  for (std::size_t i = 0; i < value.items().size(); ++i)
    read(value.map() ? &value.keys()[i] : nullptr, value.items()[i]);
}

// A placeholder, as the node or as one of its keys, may become any key.
void NeedKnownKeys(const Yaml& node, Subject& subject) {
  subject.NeedKnown(WordOf(node));
  for (const Yaml& key : node.keys()) {
    if (key.text() != "$schema") subject.NeedKnown(WordOf(key));
  }
}

// No controller manager starts on a Talos worker, or if kubeadm skips the phase for its manifest.
// That holds for all documents of the file. `kubeadm --skip-phases` on a command line is not seen.
void NeedStart(const Yaml& choice, Subject& subject) {
  NeedKnownKeys(choice, subject);
  if (Is(choice.text(),
         "worker|join|control-plane(/controller-manager|-prepare(/control-plane)?)?"))
    subject.Doubt(choice.line, "no controller manager is started here, so no threshold applies");
  if (choice.map()) return;
  for (const Yaml& item : choice.items()) NeedStart(item, subject);
}

// One operation of a JSON patch, if its path leads to the flags of a known form.
void ReadOperation(const Yaml& op, const Yaml& path, const std::string& source, Subjects& found) {
  const RE2& to_flags = Pattern(R"((/cluster|/spec/.*kubeadmConfigSpec(?:/clusterConfiguration)?|))"
                                "(/controllerManager(?:/extraArgs(/.+)?)?)?");
  std::string root, section, flag;
  if (!path.scalar() || !RE2::FullMatch(path.text(), to_flags, &root, &section, &flag)) return;
  const auto* family = root == "/cluster" ? "talos" : root.empty() ? "kubeadm" : "cluster-api";
  Subject& patch = found.emplace_back(Subject{PatchForm(family), source, path.line});
  // It goes by a position, or takes its value from elsewhere.
  const bool taken = !op["from"].null() || !op["valueFrom"].null();
  const bool ours = flag.empty() || KnownFlag(flag.substr(1));
  const bool vague = Is(flag, R"(/(controllers|\d+(/.*)?))") || (taken && (ours || flag == "/-"));
  if (flag.empty()) patch.Replace("controllers");
  if (ours || vague) patch.Add({Setting::kDrop, WordOf(path)});
  if (flag == "/-") ReadPart(path, nullptr, op["value"], patch, 0);
  if (flag != "/-" && !section.empty()) ReadSection(path, op["value"], patch);
  if (vague || patch.Has(Setting::kControllers))
    patch.Doubt(path.line, "this patch cannot be applied here; audit its result");
}

struct Finder {
  Subject& all;  // The file's name, and an obstacle that holds for all its documents.
  int embedding = 0;
  bool in_section = false;

  // `depth` is zero for a document of the file itself, and for the items of a list that is one.
  void Visit(const Yaml& node, int depth, Subjects& found) const {
    const std::size_t first = found.size();
    NeedStart(node["machine"]["type"], all);
    NeedStart(node["skipPhases"], all);
    // A CRD only describes a kind.
    if (node["kind"].text() == "CustomResourceDefinition") return;
    const std::string_view op = node["op"].text();
    if (!op.empty() && op != "test") ReadOperation(node, node["path"], all.source, found);
    if (op == "move") ReadOperation(node, node["from"], all.source, found);
    const Form* form = depth == 0 || node["apiVersion"].scalar() ? FormOf(node) : nullptr;
    if (form != nullptr && !form->places.empty()) found.push_back(ReadForm(*form, node));
    for (const Subject& each : ReadPod(node, all.source)) found.push_back(each);
    if (found.size() == first && node.scalar()) VisitText(node, depth, found);
    if (found.size() == first) VisitParts(node, depth, found);
    if (form != nullptr && form->places.empty()) {
      // An installer's own file, whose parts apply to its default.
      Subject whole{*form, all.source, node.line, {}, false, all.names_files};
      for (const Subject& each : std::span(found).subspan(first)) whole.Apply(each);
      found.resize(first);
      found.push_back(whole);
    }
    // Deeper down, we know neither what a patch applies to, nor how to edit a manifest.
    for (Subject& each : std::span(found).subspan(depth > 0 ? first : found.size())) {
      each.form.patch = false;
      if (Holds(each.form.remedy, "--fix")) each.form.remedy = FormNamed("process").remedy;
    }
  }

  void VisitParts(const Yaml& node, int depth, Subjects& found) const {
    const Yaml& disabled = node["disable-controller-manager"];
    const bool conditional = node["enabledIf"].scalar();
    for (std::size_t i = 0; i < node.items().size(); ++i) {
      const std::string_view key = node.map() ? node.keys()[i].text() : "items";
      if (key == "metadata" || key == "status") continue;
      const bool section = !in_section &&
                           Holds(key, "(?i)controller.?manager|kube(adm)?.?controller([^s]|$)") &&
                           !Holds(key, "(?i)cloud.?controller|disable");
      const std::size_t first = found.size();
      // A pod or a known form inside a section is read as that.
      Finder{all, embedding, in_section || section}.Visit(
          node.items()[i], key == "items" ? depth : depth + 1, found);
      for (Subject& each : std::span(found).subspan(first)) {
        // However whole it looks, as in a Kustomization.
        if (Holds(key, "(?i)patch")) each.form.scope = Scope::kFragment;
        if (!each.whole() && !each.silent() && (Is(key, "worker|nodes") || conditional))
          each.Doubt(each.line, "this patch applies only to some nodes or clusters");
      }
      if (!section || found.size() > first) continue;
      found.push_back({FormNamed("other"), all.source, node.keys()[i].line});
      if (disabled.scalar()) found.back().Add({Setting::kDisabled, WordOf(disabled)});
      ReadSection(node.keys()[i], node.items()[i], found.back());
    }
  }

  // Without aliases, and only twice over, embedding cannot multiply a file's size.
  base::YamlStream Embedded(const Yaml& text) const {
    if (embedding >= 2 || !Holds(text.text(), ":") || Holds(text.text(), R"(&\S+\s)")) return {};
    return base::ParseYaml(text.text(), all.source, &text).value_or(base::YamlStream());
  }

  // An embedded document, or else the options of k3s.
  void VisitText(const Yaml& text, int depth, Subjects& found) const {
    all.names_files = all.names_files || Is(text.text(), R"(@\S+\.(ya?ml|json))");
    if (depth == 0 || !MayBeRelated(text.text())) return;
    const std::size_t first = found.size();
    for (const Yaml& each : Embedded(text)) {
      if (!each.scalar()) Finder{all, embedding + 1, in_section}.Visit(each, depth, found);
    }
    if (found.size() > first || !Holds(text.text(), "--kube-controller")) return;
    found.push_back({FormNamed("other"), all.source, text.line});
    ReadRancherOptions(SplitWords(WordOf(text)), found.back());
  }

  Subject ReadForm(const Form& form, const Yaml& document) const {
    Subject subject{form, all.source, document.line};
    if (form.name == "kind") return WithKindPatches(document, subject);
    for (const Word& place : Split(form.places, ' '))
      ReadPlace(Split(place.text, '.'), document, subject);
    for (const Yaml& part : document["spec"]["kubeadmConfigSpec"].items())
      NeedStart(part["skipPhases"], subject);
    // Talos adds these to its own list.
    if (form.name == "talos" && subject.Has(Setting::kControllers))
      subject.Add({Setting::kControllers, {.text = "*", .list = "controllers"}});
    return subject;
  }

  // The cluster's, then those of the first control-plane node. The others join with its result.
  Subject WithKindPatches(const Yaml& owner, Subject subject) const {
    const Yaml& patches = owner["kubeadmConfigPatches"];
    for (const Yaml* part : {&owner, &patches, &owner["nodes"]}) NeedKnownKeys(*part, subject);
    for (const Yaml& text : patches.items()) {
      subject.NeedKnown({std::string(text.text().substr(0, 3)), text.line});
      for (const Yaml& patch : Embedded(text)) {
        NeedStart(patch["skipPhases"], subject);
        if (patch["kind"].text() == "ClusterConfiguration")
          ReadPlace(Split(subject.form.places, '.'), patch, subject);
      }
    }
    for (const Yaml& node : owner["nodes"].items()) {
      if (node["role"].text() != "worker") return WithKindPatches(node, subject);
    }
    return subject;
  }

  static void ReadPlace(std::span<const Word> path, const Yaml& node, Subject& subject) {
    NeedKnownKeys(node, subject);
    for (std::size_t i = 0; i < node.keys().size(); ++i) {
      if (!Is(node.keys()[i].text(), path[0].text)) continue;
      path.size() == 1 ? ReadSection(node.keys()[i], node.items()[i], subject)
                       : ReadPlace(path.subspan(1), node.items()[i], subject);
    }
  }
};

}  // namespace

void NeedString(const Yaml& node, Subject& subject) {
  constexpr auto kNumberOrBoolean =
      R"((?i)[-+]?(0[xob][\da-f_]+|(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?)|true|false|yes|no|on|off|y|n)";
  if (!node.items().empty() || (!node.quoted && Is(node.text(), kNumberOrBoolean)))
    subject.Refuse(WordOf(node), "Kubernetes refuses what is not a string here; put it in quotes");
}

bool MayBeRelated(std::string_view text) {
  return Holds(
      text,
      "(?i)controller.?manager|kube.?controller|terminated.?pod|kubeadm|kops|k0s|controlplane|"
      R"(kind\.(x-k8s|sigs)|kube-\w+-arg|tls-san|write-kubeconfig-mode|cluster-(init|signing)|)"
      "secrets-encryption|service-account-(private-key|credentials)");
}

absl::StatusOr<Subjects> ReadYaml(const File& file) {
  ASSIGN_OR_RETURN(const auto documents,
                   base::ParseYaml(file.text, file.name, nullptr, kMaxInputBytes));
  Subjects found;
  Subject all{.source = file.name};
  for (const Yaml& document : documents) Finder{all}.Visit(document, 0, found);
  for (Subject& each : found) each.obstacle.Update(all.obstacle);
  return found;
}

}  // namespace guard::audit
