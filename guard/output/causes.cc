#include "guard/output/causes.h"

#include <algorithm>

#include "base/text.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

std::uint64_t PercentOf(const Cause& cause, const Sizes& whole) {
  const std::uint64_t all = std::max(whole[cause.list], cause.bytes);
  return (100 * cause.bytes + all / 2) / all;
}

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

std::string_view FinishedRemedy(std::string_view kind) {
  if (kind == "CronJob") {
    return "Lower successfulJobsHistoryLimit and failedJobsHistoryLimit, or set "
           "ttlSecondsAfterFinished in its jobTemplate.";
  }
  if (kind == "Job")
    return "Set ttlSecondsAfterFinished on the Job, so that its finished pods are deleted.";
  if (kind.empty()) return "Delete finished pods. For a Job, set ttlSecondsAfterFinished.";
  if (kind == "Pod")
    return "Delete these pods when they finish, or run them as Jobs with ttlSecondsAfterFinished.";
  if (kind == "Deployment" || kind == "ReplicaSet" || kind == "DaemonSet" || kind == "StatefulSet")
    return "Its pods keep failing. Find out why with kubectl describe pod, and delete the failed "
           "ones.";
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

std::string WorkloadName(const Cause& cause) {
  return fmt::format("{} {}/{}{}", cause.owner_kind.empty() ? "pods" : cause.owner_kind,
                     cause.pod_namespace, cause.owner_name, cause.by_prefix ? "-*" : "");
}

std::string HeaviestField(const Cause& cause) {
  if (cause.field.empty()) return "";
  return fmt::format("{}, {} a pod", cause.field, base::HumanSize(cause.field_bytes));
}

std::string Sentence(const Cause& cause) {
  return base::Printable(
      fmt::format("{} with {} of the {} list{}", WorkloadName(cause), base::HumanSize(cause.bytes),
                  cause.list == ListKind::kContainers ? "container" : "sandbox",
                  cause.field.empty() ? "" : fmt::format(" ({})", HeaviestField(cause))));
}

std::string Remedy(const Cause& cause) {
  const std::string pile = PileRemedy(cause);
  // However small its fields, such a pile goes on growing.
  const bool pile_first =
      cause.pile == Cause::Pile::kRestarts || cause.pile == Cause::Pile::kNeverStarted;
  const std::string field = pile_first ? "" : FieldRemedy(cause);
  return field + (field.empty() || pile.empty() ? "" : " ") + pile;
}

Document Describe(std::span<const Cause> causes, const Sizes& whole) {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? Document() : Document(text);
  };
  Document list = Document::array();
  for (const Cause& cause : causes) {
    list.push_back({{"namespace", cause.pod_namespace},
                    {"ownerKind", or_null(cause.owner_kind)},
                    {"ownerName", cause.owner_name},
                    {"byPrefix", cause.by_prefix},
                    {"list", Name(cause.list)},
                    {"bytes", cause.bytes},
                    {"percent", PercentOf(cause, whole)},
                    {"recentBytes", cause.recent_bytes},
                    {"pods", cause.pods},
                    {"items", cause.items},
                    {"heaviestField", or_null(cause.field)},
                    {"heaviestFieldBytes", cause.field_bytes},
                    {"remedy", or_null(Remedy(cause))}});
  }
  return list;
}

void PrintCauses(std::span<const Cause> causes, const Sizes& whole, bool with_remedies) {
  if (causes.empty()) return;
  Table table{"HEAVIEST WORKLOADS", "LIST",          "SIZE", "SHARE", "PODS",
              "LAST 10 MIN",        "HEAVIEST FIELD"};
  for (const Cause& cause : causes) {
    table.Add({WorkloadName(cause), Name(cause.list), base::HumanSize(cause.bytes),
               fmt::format("{}%", PercentOf(cause, whole)), std::to_string(cause.pods),
               cause.recent_bytes == 0 ? "" : "+" + base::HumanSize(cause.recent_bytes),
               HeaviestField(cause)});
  }
  Write("\n");
  table.Print();
  std::vector<std::string> told;
  for (const Cause& cause : causes) {
    const std::string line = fmt::format("  {}: {}", WorkloadName(cause), Remedy(cause));
    // A tenth of the heaviest is not what fills the node.
    if (!with_remedies || Remedy(cause).empty() || cause.bytes < causes.front().bytes / 10 ||
        std::ranges::count(told, line) > 0) {
      continue;
    }
    if (told.empty()) Write("\nTell their owners:\n");
    Write(base::Printable(told.emplace_back(line)) + "\n");
  }
}

}  // namespace guard::output
