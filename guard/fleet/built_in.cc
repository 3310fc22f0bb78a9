// What Kubernetes' own controllers make of a template.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "guard/fleet/pod_makers.h"

namespace guard::fleet {
namespace {

// What a controller makes of the pods of its template.
struct Controller {
  std::string_view kind;
  std::size_t suffix;  // Added to the workload's name, for the pod's.
  // Labels, and the lengths of their values. Zero stands for the name of the pod's controller.
  std::vector<std::pair<std::string_view, std::size_t>> labels;
};

const Controller* ControllerOf(std::string_view kind) {
  static const decltype(Controller::labels) kOfJob{
      {"batch.kubernetes.io/controller-uid", kUidLength},
      {"batch.kubernetes.io/job-name", 0},
      {"controller-uid", kUidLength},
      {"job-name", 0}};
  static const auto kControllers = std::to_array<Controller>({
      {"Pod", 0, {}},
      {"PodTemplate", 6, {}},
      {"Job", 6, kOfJob},
      {"CronJob", 15, kOfJob},
      {"Deployment", 17, {{"pod-template-hash", 10}}},
      {"ReplicaSet", 6, {}},
      {"ReplicationController", 6, {}},
      {"DaemonSet", 6, {{"controller-revision-hash", 10}, {"pod-template-generation", 1}}},
      {"StatefulSet",
       2,
       {{"controller-revision-hash", 11},
        {"statefulset.kubernetes.io/pod-name", 2},
        {"apps.kubernetes.io/pod-index", 1}}},
  });
  const auto* found = std::ranges::find(kControllers, kind, &Controller::kind);
  return found == kControllers.end() ? nullptr : found;
}

void AddControllersPart(const Yaml& object, const Controller& controller, PodDraft& pod) {
  const std::size_t name = NameLength(object);
  pod.shape.name =
      controller.suffix == 0 ? name : std::min(name + controller.suffix, kLongestGeneratedName);
  for (const auto& [key, bytes] : controller.labels) {
    // A StatefulSet's first two labels start with its name.
    const bool after_name = controller.kind == "StatefulSet" && bytes > 1;
    pod.labels.try_emplace(key, bytes == 0 ? name + controller.suffix - kRandomSuffix - 1
                                           : bytes + (after_name ? name : 0));
  }
}

}  // namespace

std::uint64_t CountOr(const Yaml& value, std::uint64_t otherwise) {
  const std::int64_t count = base::ParseInteger(value.text()).value_or(-1);
  // No node holds this many, and products of three such numbers do not overflow.
  return count < 0 ? otherwise
                   : std::min<std::uint64_t>(static_cast<std::uint64_t>(count), 1'000'000);
}

std::uint64_t PodsKept(const Yaml& job, const Yaml& cron) {
  constexpr std::uint64_t kDefaultBackoffLimit = 6;
  const std::uint64_t completions = CountOr(job["completions"], CountOr(job["parallelism"], 1));
  // Under OnFailure a container restarts in its pod.
  const bool retries_are_pods = job["template"]["spec"]["restartPolicy"].text() != "OnFailure";
  const std::uint64_t retries = job["backoffLimitPerIndex"].null()
                                    ? CountOr(job["backoffLimit"], kDefaultBackoffLimit)
                                    : completions * CountOr(job["backoffLimitPerIndex"], 0);
  const std::uint64_t of_failed_job = completions + (retries_are_pods ? retries : 0);
  if (cron.null()) return of_failed_job;
  std::uint64_t failed = CountOr(cron["failedJobsHistoryLimit"], 1);
  std::uint64_t succeeded = CountOr(cron["successfulJobsHistoryLimit"], 3);
  if (const Yaml& ttl = job["ttlSecondsAfterFinished"]; !ttl.null()) {
    // A CronJob starts at most one Job a minute.
    const std::uint64_t within_ttl = (CountOr(ttl, 0) + 59) / 60;
    failed = std::min(failed, within_ttl);
    succeeded = std::min(succeeded, within_ttl - failed);
  }
  return (failed + 1) * of_failed_job + succeeded * completions;
}

absl::StatusOr<bool> FindBuiltInPods(const Yaml& object, std::string_view kind, PodSink& sink) {
  const Controller* controller = ControllerOf(kind);
  // A group with a dot may be anybody's, and so may its kinds' names.
  if (controller == nullptr || GroupOf(object).find('.') != std::string_view::npos) return false;
  const bool is_cron = kind == "CronJob";
  const Yaml& spec = (is_cron ? object["spec"]["jobTemplate"] : object)["spec"];
  const Yaml& pod_template = kind == "Pod"           ? object
                             : kind == "PodTemplate" ? object["template"]
                                                     : spec["template"];
  const Yaml& containers = pod_template["spec"]["containers"];
  const auto named = [](const Yaml& each) { return each["name"].scalar(); };
  if (!containers.sequence() || containers.items().empty() ||
      !std::ranges::all_of(containers.items(), named)) {
    return base::Invalid(
        "this {} has no list of named containers. If it is a template or a patch, render it first.",
        kind);
  }
  PodDraft pod{.shape = ShapeOfSpec(pod_template["spec"])};
  pod.PutMetadata(pod_template["metadata"]);
  AddControllersPart(object, *controller, pod);
  if (spec["completionMode"].text() == "Indexed") {
    for (PodDraft::Entries* entries : {&pod.labels, &pod.annotations})
      (*entries)["batch.kubernetes.io/job-completion-index"] = 1;
    pod.shape.name += 2;
  }
  const Yaml no_cron;
  if (is_cron || kind == "Job") pod.pods_kept = PodsKept(spec, is_cron ? object["spec"] : no_cron);
  if (kind == "Pod" && sink.client_side_apply()) pod.PutLastApplied(object);
  sink.Add(std::move(pod));
  return true;
}

}  // namespace guard::fleet
