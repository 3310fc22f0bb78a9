#include "guard/explain/remedies.h"

#include <fmt/core.h>

#include "base/text.h"

namespace guard {
namespace {

std::string FieldRemedy(const Cause& cause) {
  // Below this, 110 pods fill no more than a fortieth of the limit.
  constexpr std::uint64_t kHeavy = 4096;
  constexpr std::uint64_t kManyContainers = 24;
  if (2 * cause.field_bytes < cause.pod_bytes || cause.field_bytes < kHeavy) {
    if (cause.pod_bytes < kHeavy * cause.pod_items)
      return cause.pod_items > kManyContainers ? "Use fewer containers in each pod." : "";
    return fmt::format("One pod adds {} to the list. Make its {} smaller.",
                       base::HumanSize(cause.pod_bytes),
                       cause.list == ListKind::kSandboxes ? "labels and annotations"
                                                          : "preStop hooks and port lists");
  }
  if (cause.field.ends_with("/last-applied-configuration")) {
    return "kubectl apply copies the whole manifest into an annotation. Use kubectl create, or "
           "kubectl apply --server-side.";
  }
  if (cause.field == "lifecycle.preStop")
    return "Make the preStop hook smaller: put its script into the image or a ConfigMap.";
  if (cause.field == "ports")
    return "List fewer ports: a container can listen on any port without that.";
  return fmt::format(
      "Make {} smaller{}.", cause.field,
      cause.field.starts_with("annotation") ? ", or move its data to a ConfigMap" : "");
}

// Each is the system's own setting. To delete what it has made in any other way can run work again.
std::string_view FinishedRemedy(std::string_view kind) {
  static const std::vector<std::pair<std::vector<std::string_view>, std::string_view>> kRemedies{
      {{"CronJob"},
       "Lower successfulJobsHistoryLimit and failedJobsHistoryLimit, or set "
       "ttlSecondsAfterFinished in its jobTemplate."},
      {{"Job"}, "Set ttlSecondsAfterFinished on the Job, so that its finished pods are deleted."},
      {{""},
       "Delete finished pods. For a Job that nothing else owns, set ttlSecondsAfterFinished."},
      {{"Pod"},
       "Delete these pods when they finish, or run them as Jobs with ttlSecondsAfterFinished."},
      {{"Deployment", "ReplicaSet", "DaemonSet", "StatefulSet"},
       "Its pods keep failing. Find out why with kubectl describe pod, and delete the failed "
       "ones."},
      {{"Pipeline", "Task", "TaskRun"},
       "Let Tekton's pruner delete finished runs: set its historyLimit, or spec.pruner.keep in the "
       "TektonConfig."},
      {{"CronWorkflow", "WorkflowTemplate", "Workflow"},
       "Set podGC.strategy in the workflow's spec, for example to OnPodSuccess."},
      {{"JobSet"},
       "Set ttlSecondsAfterFinished on the JobSet itself. Never set it on its Jobs: a Job that is "
       "deleted runs again."},
      {{"ScheduledSparkApplication"}, "Lower successfulRunHistoryLimit and failedRunHistoryLimit."},
      {{"SparkApplication"},
       "Set timeToLiveSeconds on the SparkApplication, and executor.deleteOnTermination to true."},
      {{"SparkJob"},
       "Set spark.kubernetes.executor.deleteOnTermination=true, and delete the driver's pod when "
       "the application has ended."},
      {{"AirflowDAG"},
       "Set delete_worker_pods and delete_worker_pods_on_failure in Airflow's kubernetes_executor, "
       "or on_finish_action=delete_pod in the KubernetesPodOperator."},
      {{"GitLabProject"},
       "GitLab's runner deletes each pod when its job ends. Look in its log for clean-ups that "
       "fail, and raise cleanup_resources_timeout."},
      {{"AutoscalingRunnerSet"},
       "Its controller deletes each runner that has finished. Look in its log for why it does "
       "not."},
      {{"ScaledJob"},
       "Lower successfulJobsHistoryLimit and failedJobsHistoryLimit in the ScaledJob; both are 100 "
       "by default."},
      {{"RayJob", "RayCluster"},
       "Set shutdownAfterJobFinishes and ttlSecondsAfterFinished on the RayJob, and delete "
       "finished RayJobs."},
      {{"KubeflowJob"},
       "Set runPolicy.cleanPodPolicy to All. Never delete a pod of an unfinished job: it runs "
       "again."},
      {{"VolcanoJob"},
       "Set ttlSecondsAfterFinished on the Volcano job. Never delete a pod of an unfinished job: "
       "it runs again."}};
  for (const auto& [kinds, remedy] : kRemedies) {
    if (std::ranges::count(kinds, kind) > 0) return remedy;
  }
  return "Set its controller to delete finished pods sooner.";
}

std::string PileRemedy(const Cause& cause) {
  const std::string pod =
      fmt::format("-n {} {}", base::ShellWord(cause.pod_namespace), base::ShellWord(cause.pod));
  switch (cause.pile) {
    case Cause::Pile::kFinishedPods:
      return std::string(FinishedRemedy(cause.owner_kind));
    case Cause::Pile::kDeletedPods:
      return "These pods are deleted already, but the kubelet has not removed their containers. It "
             "does that once it can list them.";
    case Cause::Pile::kNeverStarted:
      return fmt::format(
          "These containers were created and never started. They cannot be pruned while their pod "
          "is live. Find the error with 'kubectl describe pod {}', then delete the pod.",
          pod);
    case Cause::Pile::kRestarts:
      return cause.list == ListKind::kContainers
                 ? fmt::format(
                       "A container keeps restarting. Fix the crash loop; see 'kubectl logs "
                       "--previous {}'.",
                       pod)
                 : fmt::format(
                       "The pod's sandbox keeps being recreated, often for a network fault. See "
                       "'kubectl describe pod {}'.",
                       pod);
    case Cause::Pile::kLivePods:
      break;
  }
  return "";
}

}  // namespace

std::string Remedy(const Cause& cause) {
  const std::string pile = PileRemedy(cause);
  // However small its fields, such a pile goes on growing.
  const bool pile_first =
      cause.pile == Cause::Pile::kRestarts || cause.pile == Cause::Pile::kNeverStarted;
  const std::string field = pile_first ? "" : FieldRemedy(cause);
  return field + (field.empty() || pile.empty() ? "" : " ") + pile;
}

}  // namespace guard
