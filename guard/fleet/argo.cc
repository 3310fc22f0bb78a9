// The pod that Argo Workflows makes for each template, as of its version 4.1.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "guard/fleet/argo_values.h"
#include "guard/fleet/pod_makers.h"

namespace guard::fleet {
namespace {

constexpr std::size_t kExecutorImage = 32;  // The length of its reference.
constexpr std::size_t kHashDigits = 10;

// Each step or task of a template.
std::vector<const Yaml*> CallsOf(const Yaml& of) {
  std::vector<const Yaml*> calls;
  for (const Yaml& group : of["steps"].items()) {
    for (const Yaml& step : group.items()) calls.push_back(&step);
  }
  for (const Yaml& task : of["dag"]["tasks"].items()) calls.push_back(&task);
  return calls;
}

// A strategic merge, by the containers' names.
void Merge(const std::vector<ContainerShape>& patch, std::vector<ContainerShape>& containers) {
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < containers.size() && !patch.empty(); ++i)
    by_name[containers[i].name] = i;
  for (const ContainerShape& each : patch) {
    const auto [found, is_new] = by_name.try_emplace(each.name, containers.size());
    ContainerShape& merged = is_new ? containers.emplace_back(each) : containers[found->second];
    for (const auto field :
         {&ContainerShape::image, &ContainerShape::pre_stop, &ContainerShape::ports,
          &ContainerShape::message_path, &ContainerShape::message_policy})
      merged.*field = std::max(merged.*field, each.*field);
  }
}

class ArgoRun {
 public:
  ArgoRun(const Yaml& object, const Yaml& spec, std::size_t name, PodSink& sink)
      : sink_(sink), name_(name), spec_(spec), values_(object["metadata"]) {}

  void Run() {
    const Yaml* base =
        spec_["workflowTemplateRef"].null() ? nullptr : Resolve(spec_["workflowTemplateRef"]);
    for (const Yaml* each : {base, &spec_}) {
      if (each == nullptr) continue;
      values_.Note(*each);
      running_.push_back(each);
      for (const Yaml& of : (*each)["templates"].items()) Reach(of, *each, /*lent=*/false);
    }
    // Each may call others.
    for (std::size_t i = 0; i < reached_.size() && sink_.Proceed(); ++i) FollowCalls(reached_[i]);
    for (const Yaml* each : running_) Merge(PatchOf(*each), patch_);
    for (const Reached& each : reached_) AddTemplate(each);
    if (unresolved_) AddPod(Yaml(), Yaml(), {.partial = true});
  }

 private:
  struct Reached {
    const Yaml& of;    // A template.
    const Yaml& spec;  // That has it.
    std::string_view name;
    bool lent;  // By an object other than the one that runs.
  };

  void Reach(const Yaml& of, const Yaml& spec, bool lent, std::string_view name = "") {
    if (!known_.insert(&of).second) return;
    reached_.push_back({of, spec, name.empty() ? of["name"].text() : name, lent});
    if (lent) values_.Note(of);
  }

  void FollowCalls(const Reached caller) {
    for (const Yaml* call : CallsOf(caller.of)) {
      if (!(*call)["inline"].null())
        Reach((*call)["inline"], caller.spec, caller.lent, (*call)["name"].text());
      const Yaml& reference = (*call)["templateRef"];
      const Yaml* spec = !reference.null() ? Resolve(reference)
                         : caller.lent     ? &caller.spec
                                           : nullptr;
      if (spec == nullptr) continue;
      const std::string_view name = (reference.null() ? *call : reference)["template"].text();
      // An expression may name any of them.
      for (const Yaml& each : (*spec)["templates"].items()) {
        if (each["name"].text() == name || name.find("{{") != std::string_view::npos)
          Reach(each, *spec, /*lent=*/true);
      }
    }
  }

  // The spec of the template that `reference` names, or null.
  const Yaml* Resolve(const Yaml& reference) {
    const std::string_view kind =
        reference["clusterScope"].text() == "true" ? "ClusterWorkflowTemplate" : "WorkflowTemplate";
    if (const Yaml* found = sink_.Find(kind, reference["name"].text())) return &(*found)["spec"];
    sink_.Lacks(fmt::format("Its {} '{}' is not in the input.", kind, reference["name"].text()));
    unresolved_ = true;
    return nullptr;
  }

  void PutExpanded(const Yaml& metadata, PodDraft& pod) {
    pod.PutMetadata(metadata);
    const Yaml& annotations = metadata["annotations"];
    for (std::size_t i = 0; i < annotations.keys().size(); ++i)
      pod.annotations[annotations.keys()[i].text()] += values_.Growth(annotations.items()[i]);
  }

  ContainerShape Expanded(const Yaml& container) {
    ContainerShape shape = ShapeOfContainer(container);
    shape.pre_stop += values_.Growth(container["lifecycle"]["preStop"]);
    return shape;
  }

  // The YAML in a text of the manifest. What Argo fills in later can make it invalid until then.
  base::YamlStream Parse(const Yaml& text, std::string_view field,
                         std::initializer_list<const char*> words_that_matter) {
    auto documents = base::ParseYaml(text.text(), field, &text);
    const bool grows = values_.Growth(text) >= cri::HeavyEntry::kLeastBytes;
    if (documents.ok() && !grows) return *std::move(documents);
    if (base::Trim(text.text()).starts_with("{{") ||
        std::ranges::any_of(words_that_matter, [&](const char* word) {
          return text.text().find(word) != std::string_view::npos;
        }))
      sink_.Lacks(fmt::format("Its {} can be read only when the workflow runs.", field));
    return {};
  }

  std::vector<ContainerShape> PatchOf(const Yaml& holder) {
    if (holder["podSpecPatch"].null()) return {};
    const auto patch = Parse(holder["podSpecPatch"], "podSpecPatch",
                             {"preStop", "ports", "terminationMessagePath"});
    return patch.empty() ? std::vector<ContainerShape>() : ShapeOfSpec(patch.front()).containers;
  }

  void AddTemplate(const Reached& reached) {
    if (!sink_.Proceed()) return;
    const Yaml& of = reached.of;
    const Yaml nothing;
    const Yaml& pod_metadata = reached.lent ? reached.spec["podMetadata"] : nothing;
    PodDraft pod{.part = std::string(reached.name)};
    std::vector<ContainerShape>& containers = pod.shape.containers;
    for (const char* type : {"container", "script", "resource", "data", "http", "plugin"}) {
      if (of[type].null()) continue;
      ContainerShape main = Expanded(of[type]);
      main.name = "main";
      if (main.image == 0) main.image = main.repository = kExecutorImage;
      containers = {main};
      for (const Yaml* spec : running_) {
        main = Expanded((*spec)["templateDefaults"][type]);
        main.name = "main";
        Merge({main}, containers);
      }
    }
    for (const Yaml& each : of["containerSet"]["containers"].items())
      containers.push_back(Expanded(each));
    if (containers.empty()) return;
    containers.push_back(PlainContainer("init", kExecutorImage));
    if (!of["container"].null() || !of["script"].null() || !of["containerSet"].null())
      containers.push_back(PlainContainer("wait", kExecutorImage));
    AddPod(of, pod_metadata, std::move(pod));
    const Yaml& resource = of["resource"];
    const std::string_view action = resource["action"].text();
    if (action != "create" && action != "apply" && action != "replace") return;
    if (resource["manifest"].null()) return sink_.Lacks("It creates an object from an artifact.");
    for (const Yaml& object : Parse(resource["manifest"], "resource manifest", {"image"}))
      sink_.Embeds(object);
  }

  void AddSideContainers(const Yaml& of, PodDraft& pod) {
    std::vector<ContainerShape> more;
    for (const char* list : {"initContainers", "sidecars"}) {
      for (const Yaml& each : of[list].items()) more.push_back(Expanded(each));
    }
    Merge(more, pod.shape.containers);
  }

  // The Workflow's own labels and annotations do not reach its pods.
  void AddPod(const Yaml& of, const Yaml& pod_metadata, PodDraft pod) {
    pod.shape.name = std::min(name_ + pod.part.size() + 2 + kHashDigits, kLongestName);
    pod.labels = {{"workflows.argoproj.io/workflow", name_},
                  {"workflows.argoproj.io/completed", 5}};
    // The name of a step in a loop holds the whole item.
    pod.annotations = {
        {"workflows.argoproj.io/node-name", name_ + 4 + pod.part.size() + values_.LongestItem()},
        {"workflows.argoproj.io/node-id", name_ + 1 + kHashDigits},
        {"workflows.argoproj.io/trace-id", 32},
        {"workflows.argoproj.io/span-id", 16},
        {"kubectl.kubernetes.io/default-container", 4}};
    for (const Yaml* spec : running_) PutExpanded((*spec)["podMetadata"], pod);
    for (const Yaml* spec : running_) {
      PutExpanded((*spec)["templateDefaults"]["metadata"], pod);
      AddSideContainers((*spec)["templateDefaults"], pod);
    }
    PutExpanded(pod_metadata, pod);
    PutExpanded(of["metadata"], pod);
    AddSideContainers(of, pod);
    Merge(patch_, pod.shape.containers);
    Merge(PatchOf(of), pod.shape.containers);
    sink_.Add(std::move(pod));
  }

  PodSink& sink_;
  std::size_t name_;  // The length of the Workflow's.
  const Yaml& spec_;
  ArgoValues values_;
  std::vector<const Yaml*> running_;  // The specs whose settings apply, the weaker first.
  std::vector<Reached> reached_;
  std::set<const Yaml*> known_;
  std::vector<ContainerShape> patch_;
  bool unresolved_ = false;
};

}  // namespace

void FindArgoPods(const Yaml& object, std::string_view kind, PodSink& sink) {
  const bool is_cron = kind == "CronWorkflow";
  const std::size_t suffix = kind == "Workflow" ? 0 : 1 + (is_cron ? kHashDigits : kRandomSuffix);
  ArgoRun(object, is_cron ? object["spec"]["workflowSpec"] : object["spec"],
          NameLength(object) + suffix, sink)
      .Run();
}

}  // namespace guard::fleet
