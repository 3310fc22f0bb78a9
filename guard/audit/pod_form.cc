// Reads a pod as the kubelet does.
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

using base::Yaml;

// The kubelet replaces $(NAME). One at the end of a word is all that a flag's value needs.
Command CommandLine(const Yaml& container, Subject& subject) {
  std::map<std::string, std::string_view> variables;
  for (const Yaml& entry : container["env"].items()) {
    const Yaml& value = entry["value"];
    // No number is longer, and so a small file cannot expand into a large one.
    if (value.scalar() && value.text().size() <= 256)
      variables[fmt::format("$({})", entry["name"].text())] = value.text();
  }
  for (const Yaml& key : container.keys()) subject.NeedKnown(WordOf(key));
  Command words;
  for (const char* key : {"command", "args"}) {
    const Yaml& list = container[key];
    subject.NeedKnown(WordOf(list));
    if (list.scalar() || list.map()) subject.Refuse(WordOf(list), "this must be a list");
    if (list.items().size() > kMostWords) subject.Doubt(list.line, "this has over 10000 words");
    for (const Yaml& item : list.items().first(std::min(list.items().size(), kMostWords))) {
      NeedString(item, subject);
      Word& word = words.emplace_back(WordOf(item));
      const std::size_t start = std::min(word.text.rfind("$("), word.text.size());
      if (const auto found = variables.find(word.text.substr(start)); found != variables.end())
        word = {word.text.substr(0, start).append(found->second), word.line};
      word.list = key;
    }
  }
  return words;
}

Subjects ReadContainer(const Yaml& container, const Command& words, Subject subject) {
  std::string all;
  for (const Word& word : words) all += word.text + "\n";
  if (Holds(all, R"(^\S*sh\n)")) subject.form.remedy = FormNamed("process").remedy;
  if (Holds(all, "^/go-runner")) subject.form.remedy = FormNamed("kops").remedy;
  if (Holds(all, "/rancher/rke2/")) subject.form.remedy = FormNamed("rke2").remedy;
  if (Holds(all, "--openshift-config")) subject.container = nullptr;
  if (subject.container == nullptr) subject.form.remedy = FormNamed("openshift-cr").remedy;
  Subjects launches = ReadLaunches(words, subject);
  if (!launches.empty() || !container["command"].items().empty()) return launches;
  // With no command, the image's entry point runs, or this is a patch for the container so named.
  const bool image = Is(container["image"].text(), "([^@]*/)?kube-controller-manager[^/]*");
  const bool named = container["name"].text() == "kube-controller-manager";
  if (!named && !image) return {};
  if (named && !(image && Holds(all, "--kubeconfig"))) subject.form = PatchForm("static-pod", {});
  if (!container["args"].null()) subject.Replace("args");
  ReadFlags(words, subject);
  return {subject};
}

}  // namespace

Subjects ReadPod(const Yaml& pod, const std::string& source) {
  Subjects subjects;
  absl::Status refusal;  // One wrong word, in any container, stops the whole pod.
  for (const Yaml& container : pod["spec"]["containers"].items()) {
    Subject model{FormNamed("static-pod"), source, container.line};
    if (pod.flow) model.form.name = "pod-json";
    if (!Holds(pod["metadata"]["namespace"].text(), "^openshift-")) model.container = &container;
    const Command words = CommandLine(container, model);
    if (absl::IsInvalidArgument(model.obstacle)) refusal.Update(model.obstacle);
    for (const Subject& each : ReadContainer(container, words, model)) subjects.push_back(each);
  }
  for (Subject& each : subjects) each.obstacle.Update(refusal);
  return subjects;
}

}  // namespace guard::audit
