// The pod that Argo Workflows makes for each template, as of its version 4.1.
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "guard/fleet/pod_makers.h"

namespace guard::fleet {
namespace {

constexpr std::size_t kExecutorImage = 32;  // The length of its reference.
constexpr std::size_t kHashDigits = 10;

std::size_t TextBytes(const Yaml& node) {
  std::size_t bytes = node.text.size();
  for (const auto* nodes : {&node.keys, &node.items}) {
    for (const Yaml::Pointer& each : *nodes) bytes += 1 + TextBytes(*each);
  }
  return bytes;
}

// Each step or task of a template.
std::vector<const Yaml*> CallsOf(const Yaml& of) {
  std::vector<const Yaml*> calls;
  for (const Yaml::Pointer& group : of["steps"].items) {
    for (const Yaml::Pointer& step : group->items) calls.push_back(step.get());
  }
  for (const Yaml::Pointer& task : of["dag"]["tasks"].items) calls.push_back(task.get());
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
  ArgoRun(const Yaml& spec, std::size_t name, PodSink& sink)
      : sink_(sink), name_(name), spec_(spec) {}

  void Run() {
    const Yaml* base =
        spec_["workflowTemplateRef"].null() ? nullptr : Resolve(spec_["workflowTemplateRef"]);
    for (const Yaml* each : {base, &spec_}) {
      if (each == nullptr) continue;
      NoteValues(*each);
      running_.push_back(each);
      Merge(PatchOf(*each), patch_);
    }
    if (base != nullptr) known_.insert(base);
    for (const Yaml* each : running_) AddTemplates(*each, /*referred=*/false);
    // Adding one may name another.
    for (std::size_t i = 0; i < referred_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      NoteValues(*referred_[i]);
      AddTemplates(*referred_[i], /*referred=*/true);
    }
    if (unresolved_) AddPod(Yaml(), Yaml(), {.partial = true});
  }

 private:
  // The spec of the template that `reference` names, or null.
  const Yaml* Resolve(const Yaml& reference) {
    const std::string_view kind =
        reference["clusterScope"].text == "true" ? "ClusterWorkflowTemplate" : "WorkflowTemplate";
    if (const Yaml* found = sink_.Find(kind, reference["name"].text)) return &(*found)["spec"];
    sink_.Lacks(fmt::format("Its {} '{}' is not in the input.", kind, reference["name"].text));
    unresolved_ = true;
    return nullptr;
  }

  // Which pod gets a value is known only when it runs, so each is taken to get the longest.
  void NoteValues(const Yaml& node) {
    for (const Yaml::Pointer& each : node["withItems"].items)
      longest_item_ = std::max(longest_item_, TextBytes(*each));
    for (const Yaml::Pointer& each : node["parameters"].items) {
      std::size_t& longest = parameters_[(*each)["name"].text];
      longest = std::max({longest, TextBytes((*each)["value"]), TextBytes((*each)["default"])});
    }
    for (const Yaml::Pointer& each : node.items) NoteValues(*each);
  }

  void PutExpanded(const Yaml& metadata, PodDraft& pod) const {
    constexpr std::string_view kParameter = ".parameters.";
    pod.PutMetadata(metadata);
    const Yaml& annotations = metadata["annotations"];
    for (std::size_t i = 0; i < annotations.keys.size(); ++i) {
      std::string_view rest = annotations.items[i]->text;
      for (auto at = rest.find(kParameter); at != std::string_view::npos;
           at = rest.find(kParameter)) {
        rest.remove_prefix(at + kParameter.size());
        const auto found = parameters_.find(rest.substr(0, rest.find_first_of(" }.")));
        if (found != parameters_.end()) pod.annotations[annotations.keys[i]->text] += found->second;
      }
    }
  }

  // The YAML in a text of the manifest. What Argo fills in later can make it invalid until then.
  std::vector<Yaml::Pointer> Parse(const Yaml& text, std::string_view field,
                                   std::initializer_list<const char*> words_that_matter) {
    auto documents = base::ParseYaml(text.text, field, &text);
    if (documents.ok()) return *std::move(documents);
    if (std::ranges::any_of(words_that_matter,
                            [&](const char* word) { return absl::StrContains(text.text, word); }))
      sink_.Lacks(fmt::format("Its {} can be read only when the workflow runs.", field));
    return {};
  }

  std::vector<ContainerShape> PatchOf(const Yaml& holder) {
    if (holder["podSpecPatch"].null()) return {};
    const auto patch = Parse(holder["podSpecPatch"], "podSpecPatch",
                             {"preStop", "ports", "terminationMessagePath"});
    return patch.empty() ? std::vector<ContainerShape>() : ShapeOfSpec(*patch.front()).containers;
  }

  void AddTemplates(const Yaml& spec, bool referred) {
    const Yaml nothing;
    for (const Yaml::Pointer& each : spec["templates"].items)
      AddTemplate(*each, (*each)["name"].text, referred ? spec["podMetadata"] : nothing);
  }

  void AddTemplate(const Yaml& of, const std::string& name, const Yaml& pod_metadata) {
    if (!sink_.Proceed()) return;
    for (const Yaml* call : CallsOf(of)) {
      if (!(*call)["inline"].null()) AddTemplate((*call)["inline"], (*call)["name"].text, Yaml());
      const Yaml* spec = (*call)["templateRef"].null() ? nullptr : Resolve((*call)["templateRef"]);
      if (spec != nullptr && known_.insert(spec).second) referred_.push_back(spec);
    }
    PodDraft pod{.part = name};
    std::vector<ContainerShape>& containers = pod.shape.containers;
    for (const char* type : {"container", "script", "resource", "data", "http", "plugin"}) {
      if (of[type].null()) continue;
      ContainerShape main = ShapeOfContainer(of[type]);
      main.name = "main";
      if (main.image == 0) main.image = main.repository = kExecutorImage;
      containers = {main};
      for (const Yaml* spec : running_) {
        main = ShapeOfContainer((*spec)["templateDefaults"][type]);
        main.name = "main";
        Merge({main}, containers);
      }
    }
    Merge(ShapeOfSpec(of["containerSet"]).containers, containers);
    if (containers.empty()) return;
    containers.push_back(PlainContainer("init", kExecutorImage));
    if (!of["container"].null() || !of["script"].null() || !of["containerSet"].null())
      containers.push_back(PlainContainer("wait", kExecutorImage));
    AddPod(of, pod_metadata, std::move(pod));
    const Yaml& resource = of["resource"];
    const std::string& action = resource["action"].text;
    if (action != "create" && action != "apply" && action != "replace") return;
    if (resource["manifest"].null()) return sink_.Lacks("It creates an object from an artifact.");
    for (const Yaml::Pointer& object : Parse(resource["manifest"], "resource manifest", {"image"}))
      sink_.Embeds(*object);
  }

  static void AddSideContainers(const Yaml& of, PodDraft& pod) {
    std::vector<ContainerShape> more;
    for (const char* list : {"initContainers", "sidecars"}) {
      for (const Yaml::Pointer& each : of[list].items) more.push_back(ShapeOfContainer(*each));
    }
    Merge(more, pod.shape.containers);
  }

  // The Workflow's own labels and annotations do not reach its pods.
  void AddPod(const Yaml& of, const Yaml& pod_metadata, PodDraft pod) {
    constexpr std::size_t kLongestName = 253;
    pod.shape.name = std::min(name_ + pod.part.size() + 2 + kHashDigits, kLongestName);
    pod.labels = {{"workflows.argoproj.io/workflow", name_},
                  {"workflows.argoproj.io/completed", 5}};
    // The name of a step in a loop holds the whole item.
    pod.annotations = {
        {"workflows.argoproj.io/node-name", name_ + 4 + pod.part.size() + longest_item_},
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
  std::vector<const Yaml*> running_;   // The specs whose settings apply, the weaker first.
  std::vector<const Yaml*> referred_;  // Those that only lend templates.
  std::set<const Yaml*> known_{&spec_};
  std::vector<ContainerShape> patch_;
  std::map<std::string_view, std::size_t> parameters_;  // The longest value of each.
  std::size_t longest_item_ = 0;
  bool unresolved_ = false;
};

}  // namespace

void FindArgoPods(const Yaml& object, std::string_view kind, PodSink& sink) {
  const bool is_cron = kind == "CronWorkflow";
  const std::size_t suffix = kind == "Workflow" ? 0 : 1 + (is_cron ? kHashDigits : kRandomSuffix);
  ArgoRun(is_cron ? object["spec"]["workflowSpec"] : object["spec"], NameLength(object) + suffix,
          sink)
      .Run();
}

}  // namespace guard::fleet
