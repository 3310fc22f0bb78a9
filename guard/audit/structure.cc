// Finds controller managers in YAML and JSON by structure: at any depth, and in embedded documents.
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

using base::Yaml;

struct Finder {
  const std::string& source;
  int embedding = 0;
  bool in_section = false;

  // `depth` is zero for a document of the file itself, and for the items of a list that is one.
  void Visit(const Yaml& node, int depth, Subjects& found) const {
    const std::size_t first = found.size();
    const Form* form = node.map() && (depth == 0 || node["kind"].scalar()) ? FormOf(node) : nullptr;
    if (form != nullptr) found.push_back(ReadForm(*form, node));
    for (const Subject& each : ReadPod(node, source)) found.push_back(each);
    if (found.size() == first && node.scalar()) VisitText(node, depth, found);
    if (found.size() == first) VisitParts(node, depth, found);
    // Deeper down, we know neither what a patch applies to, nor how to edit a manifest.
    for (Subject& each : std::span(found).subspan(depth > 0 ? first : found.size())) {
      each.form.patch = false;
      if (Holds(each.form.remedy, "--fix")) each.form.remedy = FormNamed("process").remedy;
    }
  }

  void VisitParts(const Yaml& node, int depth, Subjects& found) const {
    const Yaml& disabled = node["disable-controller-manager"];
    for (std::size_t i = 0; i < node.items.size(); ++i) {
      const std::string key = node.map() ? node.keys[i]->text : "items";
      if (key == "metadata" || key == "status") continue;
      const bool section = !in_section &&
                           Holds(key, "(?i)controller.?manager|kube(adm)?.?controller([^s]|$)") &&
                           !Holds(key, "(?i)cloud.?controller|disable");
      const std::size_t first = found.size();
      // A pod or a known form inside a section is read as that.
      Finder{source, embedding, in_section || section}.Visit(
          *node.items[i], key == "items" ? depth : depth + 1, found);
      if (!section || found.size() > first) continue;
      found.push_back({FormNamed("other"), source, node.keys[i]->line});
      if (disabled.scalar()) found.back().Add({Setting::kDisabled, WordOf(disabled)});
      ReadSection(*node.keys[i], *node.items[i], found.back());
    }
  }

  // An embedded document, or else the options of k3s.
  void VisitText(const Yaml& text, int depth, Subjects& found) const {
    if (depth == 0 || !MayBeRelated(text.text)) return;
    const std::size_t first = found.size();
    // Without aliases, and only twice over, embedding cannot multiply a file's size.
    if (embedding < 2 && Holds(text.text, ":") && !Holds(text.text, R"(&\S+\s)")) {
      const auto documents = base::ParseYaml(text.text, source, &text);
      for (const Yaml::Pointer& each : documents.value_or(std::vector<Yaml::Pointer>())) {
        if (!each->scalar()) Finder{source, embedding + 1, in_section}.Visit(*each, depth, found);
      }
    }
    if (found.size() > first || !Holds(text.text, "--kube-controller")) return;
    found.push_back({FormNamed("other"), source, text.line});
    ReadRancherOptions(SplitWords(WordOf(text)), found.back());
  }

  Subject ReadForm(const Form& form, const Yaml& document) const {
    Subject subject{form, source, document.line};
    for (const Word& place : Split(form.places, ' '))
      ReadPlace(Split(place.text, '.'), document, subject);
    // Talos adds these to its own list.
    if (form.name == "talos" && subject.Has(Setting::kControllers))
      subject.Add({Setting::kControllers, {.text = "*", .list = "controllers"}});
    return subject;
  }

  void ReadPlace(std::span<const Word> path, const Yaml& node, Subject& subject) const {
    subject.NeedKnown(WordOf(node));
    if (path.empty()) {
      Subjects patches;
      Visit(node, 1, patches);
      for (const Subject& patch : patches) subject.Apply(patch);
      for (const Yaml::Pointer& item : node.items)
        subject.NeedKnown({item->text.substr(0, 2), item->line});
      return;
    }
    for (std::size_t i = 0; i < node.keys.size(); ++i) {
      if (node.keys[i]->text != "$schema") subject.NeedKnown(WordOf(*node.keys[i]));
      if (!Is(node.keys[i]->text, path[0].text)) continue;
      const bool last = path.size() == 1 && subject.form.spelling != Spelling::kAny;
      last ? ReadSection(*node.keys[i], *node.items[i], subject)
           : ReadPlace(path.subspan(1), *node.items[i], subject);
    }
  }
};

}  // namespace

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
  for (const Yaml::Pointer& document : documents) Finder{file.name}.Visit(*document, 0, found);
  return found;
}

}  // namespace guard::audit
