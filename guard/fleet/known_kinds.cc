// What structure alone cannot tell of a kind.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "guard/fleet/pod_makers.h"

namespace guard::fleet {

PodSource PodSourceOf(std::string_view group, std::string_view kind) {
  using enum PodSource;
  struct Known {
    std::string_view group;
    const char* kinds;  // With spaces between them. Null for all.
    PodSource source;
  };
  if (!std::ranges::all_of(kind,
                           [](unsigned char c) { return absl::ascii_isalnum(c) || c == '-'; }))
    return kMisspelt;
  static constexpr auto kKnown = std::to_array<Known>({
      // FindBuiltInPods has taken these, where they are spelt right.
      {"", "Pod PodTemplate ReplicationController", kTemplates},
      {"apps", "Deployment ReplicaSet StatefulSet DaemonSet", kTemplates},
      {"batch", "Job CronJob", kTemplates},

      {"tekton.dev", "Task ClusterTask TaskRun Pipeline PipelineRun", kTekton},
      {"argoproj.io", "Workflow WorkflowTemplate ClusterWorkflowTemplate CronWorkflow", kArgo},

      {"actions.github.com", "AutoscalingRunnerSet", kTemplates},
      {"actions.summerwind.dev", "RunnerDeployment RunnerSet Runner", kTemplates},
      {"apps.openshift.io", "DeploymentConfig", kTemplates},
      {"argoproj.io", "Rollout", kTemplates},
      {"batch.volcano.sh", "Job CronJob", kTemplates},
      {"elasticsearch.k8s.elastic.co", "Elasticsearch", kTemplates},
      {"flink.apache.org", "FlinkDeployment", kTemplates},
      {"jobset.x-k8s.io", "JobSet", kTemplates},
      {"keda.sh", "ScaledJob", kTemplates},
      {"kibana.k8s.elastic.co", "Kibana", kTemplates},
      {"kubeflow.org", "TFJob PyTorchJob MPIJob XGBoostJob PaddleJob JAXJob Notebook", kTemplates},
      {"leaderworkerset.x-k8s.io", "LeaderWorkerSet", kTemplates},
      {"ray.io", "RayCluster RayJob RayCronJob RayService", kTemplates},
      {"serving.knative.dev", "Service Configuration", kTemplates},

      {"acid.zalan.do", "postgresql", kOwnSyntax},
      {"argoproj.io", "EventSource EventBus", kOwnSyntax},
      {"ceph.rook.io", "CephCluster", kOwnSyntax},
      {"datadoghq.com", "DatadogAgent", kOwnSyntax},
      {"grafana.integreatly.org", "Grafana", kOwnSyntax},
      {"k6.io", "TestRun", kOwnSyntax},
      {"k8s.keycloak.org", "Keycloak", kOwnSyntax},
      {"k8s.mariadb.com", "MariaDB", kOwnSyntax},
      {"kafka.strimzi.io", "Kafka KafkaNodePool KafkaConnect KafkaMirrorMaker2", kOwnSyntax},
      {"kubevirt.io", "VirtualMachine VirtualMachineInstance", kOwnSyntax},
      {"minio.min.io", "Tenant", kOwnSyntax},
      {"mongodbcommunity.mongodb.com", "MongoDBCommunity", kOwnSyntax},
      {"monitoring.coreos.com", "Prometheus Alertmanager ThanosRuler", kOwnSyntax},
      {"opentelemetry.io", "OpenTelemetryCollector", kOwnSyntax},
      {"operator.victoriametrics.com", "VMAgent VMSingle VMCluster", kOwnSyntax},
      {"postgres-operator.crunchydata.com", "PostgresCluster", kOwnSyntax},
      {"postgresql.cnpg.io", "Cluster", kOwnSyntax},
      {"psmdb.percona.com", "PerconaServerMongoDB", kOwnSyntax},
      {"pxc.percona.com", "PerconaXtraDBCluster", kOwnSyntax},
      {"rabbitmq.com", "RabbitmqCluster", kOwnSyntax},
      {"redis.redis.opstreelabs.in", "Redis RedisCluster", kOwnSyntax},
      {"serving.kserve.io", "InferenceService", kOwnSyntax},
      {"spark.apache.org", "SparkApplication SparkCluster", kOwnSyntax},
      {"sparkoperator.k8s.io", "SparkApplication ScheduledSparkApplication", kOwnSyntax},
      {"trainer.kubeflow.org", "TrainJob", kOwnSyntax},

      {"apiextensions.k8s.io", nullptr, kNoPods},
      {"argoproj.io", "Application ApplicationSet", kNoPods},
      {"gateway.envoyproxy.io", nullptr, kNoPods},
      {"helm.toolkit.fluxcd.io", nullptr, kNoPods},
      {"install.istio.io", nullptr, kNoPods},
      {"kustomize.toolkit.fluxcd.io", nullptr, kNoPods},
      {"kyverno.io", nullptr, kNoPods},
      {"metrics.k8s.io", nullptr, kNoPods},
      {"mutations.gatekeeper.sh", nullptr, kNoPods},
  });
  const std::string word = fmt::format(" {} ", kind);
  for (const auto& [its_group, kinds, source] : kKnown) {
    if (its_group != group) continue;
    const std::string words = kinds == nullptr ? word : fmt::format(" {} ", kinds);
    if (absl::StrContains(words, word)) return source;
    if (absl::StrContains(base::Lower(words), base::Lower(word))) return kMisspelt;
  }
  return kUnknown;
}

}  // namespace guard::fleet
