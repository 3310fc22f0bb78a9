// The pod that Tekton Pipelines makes for each task, as of its version 1.15.
#include <fmt/core.h>

#include <set>

#include "guard/fleet/pod_makers.h"

namespace guard::fleet {
namespace {

// The lengths of the image references in a release, which have digests.
constexpr std::size_t kEntrypointImage = 149;
constexpr std::size_t kShellImage = 98;
constexpr std::size_t kWorkingDirImage = 153;

void AddSteps(const Yaml& task, PodDraft& pod) {
  std::vector<ContainerShape>& containers = pod.shape.containers;
  const Yaml& defaults = task["stepTemplate"];
  bool has_script = false;
  bool makes_folder = false;
  for (const Yaml& step : task["steps"].items()) {
    const auto field = [&](std::string_view key) {
      return (step[key].null() ? defaults : step)[key].text();
    };
    const std::string_view name = step["name"].text();
    containers.push_back(PlainContainer(fmt::format("step-{}", name.empty() ? "unnamed-0" : name),
                                        field("image").size()));
    containers.back().message_path = std::string_view("/tekton/termination").size();
    has_script = has_script || !step["script"].null();
    const std::string_view folder = field("workingDir");
    makes_folder = makes_folder || (!folder.empty() && !folder.starts_with('/')) ||
                   folder.starts_with("/workspace/");
  }
  for (const Yaml& sidecar : task["sidecars"].items()) {
    containers.push_back(ShapeOfContainer(sidecar));
    containers.back().name.insert(0, "sidecar-");
    // It is stopped by a change of its image, which starts it once more.
    containers.back().records = 2;
    has_script = has_script || !sidecar["script"].null();
  }
  containers.push_back(PlainContainer("prepare", kEntrypointImage));
  if (has_script) containers.push_back(PlainContainer("place-scripts", kShellImage));
  if (makes_folder)
    containers.push_back(PlainContainer("working-dir-initializer", kWorkingDirImage));
}

// Labels and annotations flow from a run down to its pods. What is nearer to the run wins.
void PutBelow(const Yaml& metadata, PodDraft& pod) {
  PodDraft lower;
  lower.PutMetadata(metadata);
  lower.annotations.erase(kLastApplied);
  pod.labels.merge(lower.labels);
  pod.annotations.merge(lower.annotations);
  if (lower.not_text != nullptr) pod.not_text = lower.not_text;
}

class TektonRun {
 public:
  explicit TektonRun(PodSink& sink) : sink_(sink) {}

  // `pod.shape.name` is the length of the TaskRun's name. `task` is null if it is not at hand.
  void AddTask(const Yaml* task, PodDraft pod) {
    constexpr std::size_t kCommit = 7;
    const std::size_t run = std::min(pod.shape.name, kLongestGeneratedName);
    pod.shape.name = std::min(run + std::string_view("-pod").size(), kLongestGeneratedName);
    pod.labels["app.kubernetes.io/managed-by"] = std::string_view("tekton-pipelines").size();
    pod.labels["tekton.dev/taskRun"] = run;
    pod.labels["tekton.dev/taskRunUID"] = kUidLength;
    pod.annotations["pipeline.tekton.dev/release"] = kCommit;
    pod.partial = task == nullptr;
    if (task != nullptr) AddSteps(*task, pod);
    sink_.Add(std::move(pod));
  }

  void AddNamedTask(const Yaml& object, PodDraft pod) {
    PutBelow(object["metadata"], pod);
    pod.labels["tekton.dev/task"] = NameLength(object);
    AddTask(&object["spec"], std::move(pod));
  }

  // `user` is the spec of a TaskRun, or a task of a pipeline.
  void AddTaskOf(const Yaml& user, PodDraft pod) {
    const Yaml& inline_task = user["taskSpec"];
    const Yaml& reference = user["taskRef"];
    // A custom task has a controller of its own.
    const Yaml& chosen = inline_task.null() ? reference : inline_task;
    if (!chosen["apiVersion"].null() && GroupOf(chosen) != "tekton.dev") return;
    if (!inline_task.null()) {
      PutBelow(inline_task["metadata"], pod);
      return AddTask(&inline_task, std::move(pod));
    }
    const std::string_view kind =
        reference["kind"].text() == "ClusterTask" ? "ClusterTask" : "Task";
    if (const Yaml* task = Resolve(kind, reference)) return AddNamedTask(*task, std::move(pod));
    AddTask(nullptr, std::move(pod));
  }

  void AddNamedPipeline(const Yaml& object, PodDraft pod) {
    if (open_.size() >= base::kMaxYamlDepth || !open_.insert(&object).second)
      return sink_.Lacks("Its pipelines refer to one another without end.");
    PutBelow(object["metadata"], pod);
    pod.labels["tekton.dev/pipeline"] = NameLength(object);
    AddPipeline(object["spec"], pod);
    open_.erase(&object);
  }

  // `user` is the spec of a PipelineRun, or a task of a pipeline.
  void AddPipelineOf(const Yaml& user, PodDraft pod) {
    for (const Yaml& each : user["taskRunSpecs"].items())
      overrides_[each["pipelineTaskName"].text()] = &each["metadata"];
    pod.labels["tekton.dev/pipeline"] = pod.shape.name;
    if (!user["pipelineSpec"].null()) return AddPipeline(user["pipelineSpec"], pod);
    if (const Yaml* pipeline = Resolve("Pipeline", user["pipelineRef"]))
      return AddNamedPipeline(*pipeline, std::move(pod));
    AddTask(nullptr, pod);
    for (auto each = overrides_.begin(); each != overrides_.end() && sink_.Proceed(); ++each) {
      PodDraft overridden = pod;
      overridden.PutMetadata(*each->second);
      AddTask(nullptr, std::move(overridden));
    }
  }

 private:
  void AddPipeline(const Yaml& pipeline, const PodDraft& of_run) {
    for (const std::string_view list : {"tasks", "finally"}) {
      for (const Yaml& task : pipeline[list].items()) {
        if (!sink_.Proceed()) return;
        const std::string_view name = task["name"].text();
        PodDraft pod = of_run;
        pod.part = name;
        pod.labels["tekton.dev/pipelineRun"] = std::min(pod.shape.name, kLongestGeneratedName);
        pod.labels["tekton.dev/pipelineRunUID"] = kUidLength;
        pod.labels["tekton.dev/pipelineTask"] = name.size();
        pod.labels["tekton.dev/memberOf"] = list.size();
        pod.shape.name += 1 + name.size();
        if (overrides_.contains(name)) pod.PutMetadata(*overrides_.at(name));
        const bool is_pipeline = !task["pipelineSpec"].null() || !task["pipelineRef"].null();
        is_pipeline ? AddPipelineOf(task, std::move(pod)) : AddTaskOf(task, std::move(pod));
      }
    }
  }

  const Yaml* Resolve(std::string_view kind, const Yaml& reference) {
    if (!reference["resolver"].null() || !reference["bundle"].null()) {
      sink_.Lacks(fmt::format("It fetches a {} from elsewhere.", kind));
      return nullptr;
    }
    const Yaml* found = sink_.Find(kind, reference["name"].text());
    if (found == nullptr)
      sink_.Lacks(fmt::format("Its {} '{}' is not in the input.", kind, reference["name"].text()));
    return found;
  }

  PodSink& sink_;
  std::map<std::string_view, const Yaml*>
      overrides_;  // Metadata, by the name of a pipeline's task.
  std::set<const Yaml*> open_;
};

}  // namespace

void FindTektonPods(const Yaml& object, std::string_view kind, PodSink& sink) {
  TektonRun run(sink);
  PodDraft pod;
  pod.shape.name = NameLength(object);
  if (!kind.ends_with("Run")) {
    pod.shape.name += std::string_view("-run-").size() + kRandomSuffix;
    return kind == "Pipeline" ? run.AddNamedPipeline(object, pod) : run.AddNamedTask(object, pod);
  }
  pod.PutMetadata(object["metadata"]);
  // Tekton drops this annotation of a Task or a Pipeline, but not that of a run.
  if (sink.client_side_apply()) pod.PutLastApplied(object);
  kind == "TaskRun" ? run.AddTaskOf(object["spec"], pod) : run.AddPipelineOf(object["spec"], pod);
}

}  // namespace guard::fleet
