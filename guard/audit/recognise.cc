#include "guard/audit/recognise.h"

#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "guard/audit/keyed_forms.h"
#include "guard/audit/pod_form.h"

namespace guard::audit {
namespace {

using base::Yaml;
using Subjects = std::vector<Subject>;

// The lines that are not blank or comments.
std::vector<Word> WordPerLine(std::string_view text) {
  std::istringstream stream(base::WithoutLoneReturns(base::WithoutByteOrderMark(text)));
  std::vector<Word> lines;
  int number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    const std::string_view trimmed = base::Trim(line);
    if (trimmed.empty() || trimmed.starts_with('#') || trimmed.starts_with(';')) continue;
    lines.push_back({std::string(trimmed), number});
  }
  return lines;
}

void AppendWords(Command& command, std::string_view text, int line) {
  for (const Command& each : SplitScript(text, line))
    command.insert(command.end(), each.begin(), each.end());
}

absl::Status Add(Subjects& subjects, Subject subject, std::span<const Word> flags) {
  ASSIGN_OR_RETURN(subject.arguments, ReadFlags(flags, subject.source));
  // The tree that these point into ends before the subject does.
  for (Argument& argument : subject.arguments) argument.node = nullptr;
  subjects.push_back(std::move(subject));
  return absl::OkStatus();
}

absl::Status ReadUnit(Subjects& subjects, const std::vector<Word>& lines,
                      const std::string& source) {
  Command command;
  bool continued = false;
  bool in_command = false;
  for (const Word& line : lines) {
    std::string_view text = line.text;
    if (!continued) {
      const std::size_t equals = text.find('=');
      in_command =
          equals != std::string_view::npos && base::Trim(text.substr(0, equals)) == "ExecStart";
      if (in_command) {
        command.clear();
        // Past systemd's own prefixes.
        text.remove_prefix(std::min(text.find_first_not_of(" -@:+!", equals + 1), text.size()));
      }
    }
    continued = text.ends_with('\\');
    while (text.ends_with('\\')) text.remove_suffix(1);
    if (in_command) AppendWords(command, text, line.line);
  }
  const std::optional<std::size_t> start = FlagsStart(command);
  if (!start) return absl::OkStatus();
  return Add(subjects, {source, command[0].line, "systemd-unit", Manager::kSystemd},
             std::span(command).subspan(*start));
}

// The file names no program, so it has to show a flag that only the controller manager takes.
absl::Status ReadArgumentFile(Subjects& subjects, const std::vector<Word>& lines,
                              const std::string& source) {
  Command flags;
  for (const Word& line : lines) AppendWords(flags, line.text, line.line);
  const auto is_its_own = [](const Word& word) {
    const std::string_view name = std::string_view(word.text).substr(0, word.text.find('='));
    return (name.starts_with("--") && !KnownFlag(name.substr(2)).empty()) ||
           name == "--service-account-private-key-file" ||
           name == "--use-service-account-credentials" || name.starts_with("--cluster-signing-");
  };
  if (std::ranges::none_of(flags, is_its_own) && !source.ends_with("kube-controller-manager"))
    return absl::OkStatus();
  return Add(subjects, {source, 1, "microk8s-args", Manager::kMicroK8s}, flags);
}

absl::Status ReadDocument(Subjects& subjects, const Yaml::Pointer& document,
                          const std::string& source, Distribution distribution) {
  const Yaml& root = *document;
  for (const Yaml::Pointer& item : (root.sequence() ? root : root["items"]).items) {
    RETURN_IF_ERROR(ReadDocument(subjects, item, source, distribution));
  }
  // A hosted control plane runs it from a Deployment's template.
  const Yaml& pod = root["spec"]["template"].map() ? root["spec"]["template"] : root;
  for (const ManagerContainer& found : FindManagers(pod)) {
    RETURN_IF_ERROR(
        Add(subjects,
            {source, found.container->line, root.flow ? "pod-json" : "static-pod", found.manager},
            found.flags));
  }
  ASSIGN_OR_RETURN(std::optional<Subject> keyed, ReadKeyedForm(root, source));
  if (keyed) subjects.push_back(*std::move(keyed));
  if (LooksLikeRancher(root)) {
    ASSIGN_OR_RETURN(Subject rancher,
                     ReadRancher({{source, document}}, DistributionOf(source, distribution)));
    subjects.push_back(std::move(rancher));
  }
  return absl::OkStatus();
}

absl::Status ReadYaml(Subjects& subjects, const std::string& text, const std::string& source,
                      Distribution distribution) {
  ASSIGN_OR_RETURN(const auto documents, base::ParseYaml(text, source));
  for (const Yaml::Pointer& document : documents) {
    RETURN_IF_ERROR(ReadDocument(subjects, document, source, distribution));
    // kubeadm keeps its configuration as text in a ConfigMap. Blank lines keep the numbering.
    const Yaml& embedded = (*document)["data"]["ClusterConfiguration"];
    if (!embedded.scalar() || documents.size() > 1) continue;
    ASSIGN_OR_RETURN(
        const auto inner,
        base::ParseYaml(std::string(static_cast<std::size_t>(embedded.line), '\n') + embedded.text,
                        source));
    for (const Yaml::Pointer& each : inner)
      RETURN_IF_ERROR(ReadDocument(subjects, each, source, distribution));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Subjects> Recognise(const std::string& text, const std::string& source,
                                   Distribution distribution) {
  const std::vector<Word> lines = WordPerLine(text);
  const std::string_view first = lines.empty() ? std::string_view() : lines[0].text;
  Subjects subjects;
  if (first == "[Unit]" || first == "[Service]" || first == "[Install]") {
    RETURN_IF_ERROR(ReadUnit(subjects, lines, source));
  } else if (first.starts_with("--") && !first.starts_with("---")) {
    RETURN_IF_ERROR(ReadArgumentFile(subjects, lines, source));
  } else {
    RETURN_IF_ERROR(ReadYaml(subjects, text, source, distribution));
  }
  if (!subjects.empty()) return subjects;
  return base::Error(
      absl::StatusCode::kNotFound,
      "{}: no controller manager in it; expected a pod, a systemd unit, or the configuration of "
      "kubeadm, OpenShift, k3s, RKE2, Talos, kops, kubespray or MicroK8s",
      source);
}

}  // namespace guard::audit
