#include "guard/audit/keyed_forms.h"

#include <algorithm>
#include <ranges>

namespace guard::audit {
namespace {

using base::Yaml;

struct Place {
  std::string_view path;  // Keys, joined by dots.
  std::string_view flag;  // What its value sets. If empty, it holds flags by name.
};

struct Form {
  std::string_view name;
  Manager manager;
  // A document is of this form if it has this kind, group, and a key that starts with `marker`.
  std::string_view kind;
  std::string_view group;
  std::string_view marker;
  std::vector<Place> places;  // A later one overrides an earlier one.
  std::int64_t preset = kUpstreamDefault;
  std::string_view caveat;
};

// The first row that matches counts.
const std::vector<Form>& Forms() {
  static const std::vector<Form> kForms{
      {.name = "kubeadm",
       .manager = Manager::kKubeadmV1beta3,
       .kind = "ClusterConfiguration",
       .group = "kubeadm.k8s.io/v1beta3",
       .places = {{"controllerManager.extraArgs"}}},
      {.name = "kubeadm",
       .manager = Manager::kKubeadm,
       .kind = "ClusterConfiguration",
       .group = "kubeadm.k8s.io",
       .places = {{"controllerManager.extraArgs"}}},
      {.name = "openshift-cr",
       .manager = Manager::kOpenShift,
       .kind = "KubeControllerManager",
       .places = {{"spec.observedConfig.extendedArguments"},
                  {"spec.unsupportedConfigOverrides.extendedArguments"}}},
      {.name = "openshift-config",
       .manager = Manager::kOpenShift,
       .kind = "KubeControllerManagerConfig",
       .group = "kubecontrolplane.config.openshift.io",
       .places = {{"extendedArguments"}}},
      {.name = "talos",
       .manager = Manager::kTalosDocument,
       .kind = "KubeControllerManagerConfig",
       .group = "v1alpha1",
       .places = {{"extraArgs"}},
       .preset = 100},
      {.name = "talos",
       .manager = Manager::kTalos,
       .marker = "cluster.controllerManager",
       .places = {{"cluster.controllerManager.extraArgs"}},
       .caveat = "Talos 1.14 and later default to 100"},
      {.name = "talos",
       .manager = Manager::kTalos,
       .marker = "cluster.apiServer",
       .places = {},
       .caveat = "Talos 1.14 and later default to 100"},
      {.name = "kops",
       .manager = Manager::kKops,
       .kind = "Cluster",
       .group = "kops",
       .places = {{"spec.kubeControllerManager.terminatedPodGCThreshold", kThresholdFlag},
                  {"spec.kubeControllerManager.controllers", "controllers"}}},
      {.name = "kubespray",
       .manager = Manager::kKubespray,
       .marker = "kube_controller_",
       .places = {{"kube_controller_terminated_pod_gc_threshold", kThresholdFlag},
                  {"kube_kubeadm_controller_extra_args"}}},
      {.name = "kubespray",
       .manager = Manager::kKubespray,
       .marker = "kube_kubeadm_controller_",
       .places = {{"kube_kubeadm_controller_extra_args"}}},
  };
  return kForms;
}

const Yaml& Follow(const Yaml& document, std::string_view path) {
  const Yaml* node = &document;
  for (const auto key : std::views::split(path, '.')) {
    if (!key.empty()) node = &(*node)[std::string_view(key.begin(), key.end())];
  }
  return *node;
}

bool Matches(const Form& form, const Yaml& document) {
  if (!form.kind.empty()) {
    return document["kind"].text == form.kind &&
           document["apiVersion"].text.starts_with(form.group);
  }
  const std::size_t last = form.marker.rfind('.') + 1;
  return std::ranges::any_of(
      Follow(document, form.marker.substr(0, last)).keys,
      [&](const Yaml::Pointer& key) { return key->text.starts_with(form.marker.substr(last)); });
}

// A value may be a list, whose items are then given one after another.
absl::Status Set(Subject& subject, std::string_view spelled, const Yaml& value) {
  const std::string name = KnownFlag(spelled);
  if (name.empty()) return absl::OkStatus();
  if (value.map())
    return base::Invalid("{}:{}: {} is a map, not a value", subject.source, value.line, name);
  if (!value.sequence())
    subject.arguments.push_back({name, value.text, subject.source, value.line});
  for (const Yaml::Pointer& item : value.items)
    subject.arguments.push_back({name, item->text, subject.source, item->line});
  return absl::OkStatus();
}

absl::Status ReadPlace(Subject& subject, const Place& place, const Yaml& node) {
  if (node.null()) return absl::OkStatus();
  if (!place.flag.empty()) return Set(subject, place.flag, node);
  const auto misshapen = [&](const Yaml& at) {
    return base::Invalid(
        "{}:{}: {} holds neither 'flag: value' lines nor items with a name and a value",
        subject.source, at.line, place.path);
  };
  if (node.scalar()) return misshapen(node);
  for (std::size_t i = 0; i < node.items.size(); ++i) {
    const Yaml& item = *node.items[i];
    if (node.sequence() && !item["name"].scalar()) return misshapen(item);
    RETURN_IF_ERROR(node.map() ? Set(subject, node.keys[i]->text, item)
                               : Set(subject, item["name"].text, item["value"]));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Subject>> ReadKeyedForm(const Yaml& document,
                                                     const std::string& source) {
  const auto form =
      std::ranges::find_if(Forms(), [&](const Form& each) { return Matches(each, document); });
  if (form == Forms().end()) return std::nullopt;
  Subject subject{.source = source,
                  .line = document.line,
                  .form = form->name,
                  .manager = form->manager,
                  .preset = form->preset,
                  .caveat = std::string(form->caveat)};
  for (const Place& place : form->places) {
    std::vector<Argument> earlier = std::exchange(subject.arguments, {});
    RETURN_IF_ERROR(ReadPlace(subject, place, Follow(document, place.path)));
    for (const std::string_view name : {kThresholdFlag, std::string_view("controllers")}) {
      if (std::ranges::count(subject.arguments, name, &Argument::name) == 0) continue;
      std::erase_if(earlier, [&](const Argument& each) { return each.name == name; });
    }
    subject.arguments.insert(subject.arguments.begin(), earlier.begin(), earlier.end());
  }
  return subject;
}

}  // namespace guard::audit
