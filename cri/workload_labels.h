// The labels by which well-known systems name the workload of a pod. Its owner reference and its
// name tell only of one run, or of one step in that.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace cri {

struct WorkloadLabel {
  std::string_view key;
  std::string_view kind;
};

// Of those that a pod has, the first counts. guard/explain/remedies.cc has a remedy for each kind.
inline constexpr auto kWorkloadLabels = std::to_array<WorkloadLabel>({
    {"tekton.dev/pipeline", "Pipeline"},
    {"tekton.dev/task", "Task"},
    {"tekton.dev/taskRun", "TaskRun"},
    // Argo puts the first two on a Workflow, and a pod has them only through podMetadata.
    {"workflows.argoproj.io/cron-workflow", "CronWorkflow"},
    {"workflows.argoproj.io/workflow-template", "WorkflowTemplate"},
    {"workflows.argoproj.io/workflow", "Workflow"},
    {"jobset.sigs.k8s.io/jobset-name", "JobSet"},
    {"sparkoperator.k8s.io/scheduled-app-name", "ScheduledSparkApplication"},
    {"sparkoperator.k8s.io/app-name", "SparkApplication"},
    {"spark-app-name", "SparkJob"},
    {"dag_id", "AirflowDAG"},
    {"project.runner.gitlab.com/name", "GitLabProject"},
    {"actions.github.com/scale-set-name", "AutoscalingRunnerSet"},
    {"scaledjob.keda.sh/name", "ScaledJob"},
    {"ray.io/originated-from-cr-name", "RayJob"},
    {"training.kubeflow.org/job-name", "KubeflowJob"},
    {"volcano.sh/job-name", "VolcanoJob"},
});

// The best of those that a pod has.
template <typename Text>
struct LabelledWorkload {
  Text name;
  std::uint8_t rank = kWorkloadLabels.size();

  void Offer(std::string_view key, std::string_view value) {
    constexpr std::size_t kLongestValue = 63;  // In Kubernetes.
    const auto* const end = kWorkloadLabels.begin() + rank;
    const auto* found = std::ranges::find(kWorkloadLabels.begin(), end, key, &WorkloadLabel::key);
    if (found == end || value.empty()) return;
    name = value.substr(0, kLongestValue);
    rank = static_cast<std::uint8_t>(found - kWorkloadLabels.begin());
  }
  // Empty if it has none.
  [[nodiscard]] std::string_view kind() const {
    return name.empty() ? "" : kWorkloadLabels.at(rank).kind;
  }
  bool operator==(const LabelledWorkload&) const = default;
};

}  // namespace cri
