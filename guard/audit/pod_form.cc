#include "guard/audit/pod_form.h"

#include <algorithm>
#include <map>

namespace guard::audit {
namespace {

using base::Yaml;

// The kubelet replaces $(NAME). One at the end of a word is all that a flag's value needs.
Command CommandLine(const Yaml& container) {
  std::map<std::string, std::string_view> variables;
  for (const Yaml::Pointer& entry : container["env"].items) {
    const Yaml& value = (*entry)["value"];
    // No number is longer, and so a small file cannot expand into a large one.
    if (value.scalar() && value.text.size() <= 256)
      variables["$(" + (*entry)["name"].text + ")"] = value.text;
  }
  Command words;
  for (const char* key : {"command", "args"}) {
    for (const Yaml::Pointer& item : container[key].items) {
      Word& word = words.emplace_back(Word{item->text, item->line, item.get()});
      const std::size_t start = std::min(word.text.rfind("$("), word.text.size());
      if (const auto found = variables.find(word.text.substr(start)); found != variables.end()) {
        word = {word.text.substr(0, start).append(found->second), word.line};
      }
    }
  }
  return words;
}

// The argument of "sh -c", "bash -euxo pipefail -c" or "bash -ec".
const Word* ScriptOf(const Command& words) {
  if (words.empty() || !words[0].text.ends_with("sh")) return nullptr;
  const auto flag = std::ranges::find_if(words, [](const Word& word) {
    return word.text.starts_with('-') && !word.text.starts_with("--") &&
           word.text.find('c') != std::string::npos;
  });
  return words.end() - flag > 1 ? &*(flag + 1) : nullptr;
}

std::optional<Command> FlagsOf(const Command& words) {
  const std::optional<std::size_t> start = FlagsStart(words);
  if (!start) return std::nullopt;
  return Command(words.begin() + static_cast<std::ptrdiff_t>(*start), words.end());
}

// With no command, the image's entry point runs.
bool ImageIsManager(const Yaml& container) {
  std::string_view image = container["image"].text;
  image = image.substr(0, image.find('@'));
  return container["command"].items.empty() &&
         image.substr(image.rfind('/') + 1).starts_with("kube-controller-manager");
}

// A script may start it in more than one way.
std::vector<ManagerContainer> Recognise(const Yaml& container) {
  const Command words = CommandLine(container);
  if (auto flags = FlagsOf(words)) {
    const bool kops = words[0].text == "/go-runner";
    return {{&container, *std::move(flags), false, kops ? Manager::kKops : Manager::kManifest}};
  }
  if (const Word* script = ScriptOf(words)) {
    std::vector<ManagerContainer> launches;
    // A block scalar's text starts below its mark. Any other's lines are not the file's.
    const bool block = script->node != nullptr && script->node->block;
    for (const Command& command : SplitScript(script->text, script->line + 1)) {
      auto flags = FlagsOf(command);
      if (!flags) continue;
      for (Word& word : *flags) word.line = block ? word.line : script->line;
      launches.push_back({&container, *std::move(flags), true, Manager::kUnknown});
    }
    return launches;
  }
  if (ImageIsManager(container)) return {{&container, words}};
  return {};
}

}  // namespace

std::vector<ManagerContainer> FindManagers(const Yaml& pod) {
  std::vector<ManagerContainer> managers;
  for (const Yaml::Pointer& container : pod["spec"]["containers"].items) {
    for (ManagerContainer& found : Recognise(*container)) managers.push_back(std::move(found));
  }
  for (ManagerContainer& found : managers) {
    if (pod["metadata"]["namespace"].text.starts_with("openshift-"))
      found.manager = Manager::kOpenShift;
    for (const Word& word : found.flags) {
      if (word.text.starts_with("--openshift-config")) found.manager = Manager::kOpenShift;
      if (word.text.find("/rancher/rke2/") != std::string::npos) found.manager = Manager::kRke2;
    }
  }
  return managers;
}

}  // namespace guard::audit
