#include "guard/cli/commands.h"

#include <array>

namespace guard::cli {

std::span<const CommandInfo> Commands() {
  static constexpr auto kCommands = std::to_array<CommandInfo>({
      {"", "inspect", kInspect, Inspect,
       "Show both lists against the limit, what fills them, and what to do next. Changes nothing",
       "  cri-guard inspect\n  cri-guard inspect -o wide   also the heaviest workloads, namespaces "
       "and pods\n  cri-guard inspect -o json\n  cri-guard inspect 3f2a9c1   one "
       "container or sandbox: its size by field, and why it is kept",
       "ID"},
      {"inspect", "containers", kInspectList, InspectContainers,
       "List containers as 'crictl ps -a' does, with size and verdict",
       "  cri-guard inspect containers --state exited --namespace ci\n"
       "  cri-guard inspect containers --pod web-0 --name '^main$'"},
      {"inspect", "pods", kInspectList, InspectPods,
       "List sandboxes as 'crictl pods' does, with size and verdict",
       "  cri-guard inspect pods --state notready -q\n"
       "  cri-guard inspect pods --label app=web"},
      {"inspect", "terminated", kInspectTerminated, InspectTerminated,
       "List the terminated pods over this node's threshold, in deletion order, including those "
       "too young to delete",
       "  cri-guard inspect terminated -q --terminated-pod-gc-threshold 50"},
      {"", "prune", kPrune, Prune,
       "Remove dead containers and sandboxes that are safe to remove, down to --low-threshold and "
       "--maximum-dead-containers",
       "  cri-guard prune --dry-run\n"
       "  cri-guard prune\n"
       "  cri-guard prune --namespace ci"},
      {"", "run", kRun, Run, "Guard the node until stopped, and serve metrics",
       "  cri-guard run --dry-run\n"
       "  cri-guard run --metrics-address 0.0.0.0:20259"},
      {"", "status", kStatus, ShowStatus,
       "Ask this node's daemon what it is doing, and show the reports of the last rescues",
       "  cri-guard status\n"
       "  cri-guard status -o json"},
      {"", "logs", kLogs, Logs,
       "Print a container's log from its files, also after the container is removed",
       "  cri-guard logs -n ci build-7 -c main --tail 20   on the node, or in the chart's pod\n"
       "  kubectl cri-guard logs -n ci build-7             from a workstation",
       "POD"},
      {"", "fleet", kFleet, Fleet,
       "Show the nodes of a cluster that need attention, the worst first. It needs only a "
       "kubeconfig, and changes nothing",
       "  cri-guard fleet\n"
       "  cri-guard fleet --context prod -l pool=ci -o wide\n"
       "  kubectl cri-guard fleet"},
      {"", "weigh", kWeigh, Weigh,
       "Show what one pod of a manifest adds to each list, before it is applied",
       "  cri-guard weigh -f cronjob.yaml\n"
       "  helm template ./chart | cri-guard weigh -f - --max-pod-bytes 64Ki",
       "FILE"},
      {"", "audit", kAudit, Audit,
       "Check or fix the controller manager's cluster-wide threshold for terminated pods",
       "  cri-guard audit                  this host\n"
       "  cri-guard audit kubeadm.yaml     files, or - for standard input\n"
       "  cri-guard audit . -o sarif       a repository, in a pipeline; or -o junit\n"
       "  cri-guard audit --cluster --kubeconfig admin.conf\n"
       "  cri-guard audit --fix 1000 --dry-run",
       "FILE"},
      {"", "check-config", kCheckConfig, CheckConfig,
       "Load the configuration as 'run' would, and print it",
       "  cri-guard check-config --config ./config.yaml"},
      {"", "clear-condition", kClearCondition, ClearCondition,
       "Remove the CRIPressure condition, and cri-guard's cordon, from Nodes after cri-guard is "
       "uninstalled",
       "  cri-guard clear-condition --kubeconfig admin.conf\n"
       "  cri-guard clear-condition --kubeconfig admin.conf -l pool=ci --dry-run"},
  });
  return kCommands;
}

}  // namespace guard::cli
