#include "guard/cli/options.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

#include "cri/endpoint.h"
#include "guard/audit/subject.h"
#include "guard/cli/bindings.h"
#include "guard/daemon/server.h"
#include "guard/host/kubelet.h"
#include "guard/output/item_lists.h"

namespace guard::cli {
namespace {

#define FIELD(member) (+[](Settings & settings) -> auto& { return settings.member; })

// check-config takes whatever `run` takes.
constexpr unsigned kDaemon = kRun | kCheckConfig;
constexpr unsigned kActing = kPrune | kDaemon;
constexpr unsigned kListing = kInspectList | kInspectTerminated;
constexpr unsigned kNode = kInspect | kListing | kActing;
constexpr unsigned kAll = kNode | kAudit | kLogs;
constexpr unsigned kOffNode = kFleet | kWeigh;
constexpr bool kKey = true;
constexpr bool kFlagOnly = false;

// "wide" is a table, with more columns where there are any. The last two are for `audit` alone.
Binding OutputFormat() {
  constexpr std::size_t kWide = 3;
  constexpr std::size_t kSarif = 4;
  Binding binding = ChoiceOf(
      {"table", "json", "yaml", "wide", "sarif", "junit"},
      [](Settings& settings, std::size_t i) {
        settings.wide = i == kWide;
        settings.output = i >= kWide ? Output::kTable : static_cast<Output>(i);
        settings.audit.pipeline_format.reset();
        if (i >= kSarif)
          settings.audit.pipeline_format = static_cast<audit::PipelineFormat>(i - kSarif);
      },
      [](const Settings& settings) { return static_cast<std::size_t>(settings.output); });
  binding.value_name = "table|json|yaml|wide";  // Only audit takes the others.
  return binding;
}

absl::Status CheckLabels(std::string_view text) {
  for (const auto label : absl::StrSplit(absl::string_view(text.data(), text.size()), ',')) {
    if (label.find('=') == absl::string_view::npos || label.front() == '=')
      return base::Invalid("'{}' is not a label such as app=web", std::string(label));
  }
  return absl::OkStatus();
}

Binding Repeated(Binding binding) {
  binding.type = Binding::Type::kList;
  return binding;
}

std::vector<Option> Table() {
  using std::chrono::milliseconds;
  return {
      {"config", kAll | kClearCondition | kStatus | kOffNode, Text(FIELD(config), "PATH"),
       "Configuration file; its keys are the long flag names, and flags override it", kFlagOnly},
      {"host-root", kAll | kClearCondition | kStatus, Text(FIELD(host_root), "DIR"),
       "In a privileged container: where the node's root is mounted. Every other path is then the "
       "node's",
       kFlagOnly},
      {"runtime-endpoint", kAll,
       Text(FIELD(runtime_endpoint), "SOCKET",
            [](std::string_view text) { return cri::ParseEndpoint(text).status(); }),
       "The runtime's socket; by default crictl's, then the kubelet's", kKey, 'r'},
      {"timeout", kAll | kClearCondition | kStatus | kFleet, Span(FIELD(timeout), milliseconds(1)),
       "Timeout for each call to the runtime or the API server. Unless you set it, the runtime's "
       "lists and teardowns get 2m",
       kKey, 't'},
      {"output", kNode | kAudit | kStatus | kOffNode, OutputFormat(),
       "Format of the result; wide shows more. audit also takes sarif and junit", kKey, 'o'},
      {"kubeconfig", kAll | kClearCondition | kFleet, Text(FIELD(kubeconfig), "PATH|none"),
       "Credentials for the API server; by default the pod's service account, then the kubelet's; "
       "for fleet and kubectl cri-guard logs, kubectl's"},
      {"node-name", kAll, Text(FIELD(node_name), "NAME"),
       "Name of this node in the cluster; by default NODE_NAME, then the kubelet's name for it"},
      {"message-limit", kNode | kAudit | kOffNode, Size(FIELD(message_limit)),
       "Largest reply that the kubelet accepts; a lower limit that the runtime states replaces it"},
      {"log-format", kAll, Choice(FIELD(log_format), {"text", "json"}), "Format of the log"},
      {"log-level", kAll, Choice(FIELD(log_level), {"debug", "info", "warning", "error"}),
       "The least severe lines that are logged"},
      {"max-reply-size", kNode, Size(FIELD(max_reply_size)),
       "Largest reply that cri-guard reads in one call; a longer list is read in pieces"},
      {"kubelet-lists", kNode, Choice(FIELD(kubelet_lists), {"auto", "unary", "streaming"}),
       "Whether the kubelet asks for each list whole or in batches; auto decides from its feature "
       "gates and version"},
      {"high-threshold", kNode | kFleet, Percent(FIELD(policy.high_percent)),
       "Start removing when a list reaches this share of the limit"},
      {"low-threshold", kNode, Percent(FIELD(policy.low_percent)),
       "Stop removing at this share of the limit"},
      {"critical-threshold", kNode, Percent(FIELD(policy.critical_percent)),
       "At this share of the limit, but not below --high-threshold, spared pods are removed too"},
      {"keep-failed", kNode, Span(FIELD(policy.keep_failed), {}),
       "Spare a failed pod and its logs for this long after its end; 0 is off"},
      {"keep-succeeded", kNode, Span(FIELD(policy.keep_succeeded), {}),
       "Spare a pod that succeeded, and its logs, for this long after its end; 0 is off"},
      {"maximum-dead-containers", kNode | kFleet, Cap(FIELD(policy.max_dead_containers)),
       "At any level, remove dead containers beyond this many, and their sandboxes; -1 is off. "
       "With cri-dockerd it is off unless you set it"},
      {"maximum-dead-containers-per-container", kNode, Cap(FIELD(policy.max_dead_per_container)),
       "Like --maximum-dead-containers, but for each container of a pod; -1 is off"},
      {"minimum-container-ttl-duration", kNode, Span(FIELD(policy.min_container_age), {}),
       "The two --maximum-dead-containers limits keep containers younger than this"},
      {"terminated-pod-gc-threshold", kNode | kFleet, Threshold(FIELD(policy.terminated_threshold)),
       "Maximum number of terminated pods on this node; auto is its pod capacity. 0 keeps NONE, "
       "unlike the controller manager's flag, where 0 keeps all"},
      {"terminated-pod-min-age", kNode, Span(FIELD(policy.terminated_min_age), {}),
       "Never delete a terminated pod younger than this, unless it never ran and its controller "
       "only replaces it"},
      {"terminated-pods", kActing, Choice(FIELD(policy.terminated), {"flag", "delete", "off"}),
       "What to do about terminated pods over the threshold"},
      {"terminated-pod-delete-rate", kActing, Number(FIELD(policy.deletions_per_second), 1, 1000),
       "Maximum number of pod deletions per second"},
      {"restart-kubelet", kActing, Switch(FIELD(policy.restart_kubelet)),
       "If a list stays over the limit because of pods that finished while the kubelet could not "
       "list them: restart the kubelet, report their real results, and remove them"},
      {"kubelet-restart-command", kActing,
       Text(FIELD(kubelet_restart_command), "COMMAND",
            [](std::string_view text) { return SplitCommand(text).status(); }),
       "How to restart the kubelet, quoted as for a shell but run without one; by default systemd "
       "restarts its unit"},
      {"kubelet-restart-method", kActing, Choice(FIELD(kubelet_restart_method), {"auto", "signal"}),
       "With no restart command: signal kills the kubelet, which its supervisor must start again; "
       "auto asks "
       "systemd, except on RKE2 and k0s"},
      {"cordon", kActing, Switch(FIELD(policy.cordon)),
       "Cordon the node while the kubelet is blind, or a list is critical with nothing left to "
       "remove"},
      {"evict", kActing, Switch(FIELD(policy.evict)),
       "Last resort: when live pods alone overflow a list, evict the largest. This can RUN WORK "
       "TWICE, and bypasses preStop hooks and disruption budgets"},
      {"max-evictions-per-cycle", kActing, Number(FIELD(policy.max_evictions), 1, 1000),
       "Maximum number of pods that --evict evicts in one prune, or in one cycle of the daemon"},
      {"protected-namespace", kNode, Names(FIELD(policy.protected_namespaces)),
       "Spare the dead pods of these namespaces, unless one is the largest holder, and never evict "
       "their pods; may be repeated, and replaces the default"},
      {"dry-run", kActing | kAudit | kClearCondition, Switch(FIELD(policy.dry_run)),
       "Show what would be done, and change nothing"},
      {"all", kPrune, Switch(FIELD(policy.all)), "Remove everything removable, at any level",
       kFlagOnly},
      {"assume-finished", kPrune, Switch(FIELD(policy.assume_finished)),
       "If the API server cannot be used, assume that stopped pods are finished. A pod that is not "
       "finished will RUN AGAIN",
       kFlagOnly},
      {"include-previous-boot", kPrune, Switch(FIELD(policy.include_previous_boot)),
       "Extend --assume-finished to pods from before this boot, which all look stopped, "
       "and to those of unknown age",
       kFlagOnly},
      {"state-dir", kActing | kStatus, Text(FIELD(state_dir), "PATH|none"),
       "Where the reports of the last rescues are kept, and removed.log"},
      {"interval", kDaemon, Span(FIELD(policy.interval), milliseconds(1)),
       "Longest wait between cycles; it falls to 1s as a list nears the limit, or a recovery "
       "waits"},
      {"metrics-address", kDaemon | kStatus,
       Text(FIELD(metrics_address), "HOST:PORT|none", CheckListenAddress),
       "Where the daemon serves /metrics, /healthz and /readyz, and answers cri-guard status"},
      {"textfile", kDaemon, Text(FIELD(textfile), "PATH"),
       "Also write the metrics to this file, for node_exporter"},
      {"node-condition", kDaemon, Switch(FIELD(node_condition)),
       "Keep the Node's CRIPressure condition up to date; --node-condition=false turns it off"},
      {"max", kAudit, Cap(FIELD(audit.max)), "Also fail if the threshold is above this; -1 is off"},
      {"distribution", kAudit, Choice(FIELD(audit.distribution), {"auto", "k3s", "rke2"}),
       "Whether a configuration file is for k3s or RKE2, if its path does not show that"},
      {"exclude", kAudit, Texts(FIELD(audit.exclude), "PATTERN"),
       "In a folder, leave out files and folders whose path ends in this, as in tests or "
       "'docs/*.yaml'; may be repeated",
       kFlagOnly},
      {"cluster", kAudit, Switch(FIELD(audit.cluster)),
       "Check through the API, and show terminated pods by node", kFlagOnly},
      {"fix", kAudit, Number(FIELD(audit.fix), 1, audit::kUpstreamDefault - 1),
       "Set the threshold in a static pod's manifest, by default kubeadm's", kFlagOnly},
      {"backup-dir", kAudit, Text(FIELD(audit.backup_dir), "PATH"),
       "Where --fix first saves the manifest"},
      {"wait", kAudit, Span(FIELD(audit.wait), {}),
       "How long --fix waits for the process to show the value before it restores the "
       "backup; 0 skips"},
      {"selector", kClearCondition | kFleet, Text(FIELD(selector), "LABELS"),
       "Only Nodes with these labels, as in kubectl", kFlagOnly, 'l'},
      {"context", kFleet | kLogs, Text(FIELD(fleet.context), "NAME"),
       "The kubeconfig's context to use", kFlagOnly},
      {"kubelet-metrics", kFleet, Number(FIELD(fleet.kubelets_asked), 0, 100'000),
       "Read the kubelet's metrics of this many of the fullest estimated nodes, to count what "
       "deleted pods left behind",
       kFlagOnly},
      {"filename", kWeigh, Texts(FIELD(fleet.files), "PATH"),
       "A manifest, a folder of them, or - for standard input; may be repeated", kFlagOnly, 'f'},
      {"max-pod-bytes", kWeigh, OptionalSize(FIELD(fleet.max_pod_bytes)),
       "Exit with status 1 if one pod adds more than this to a list, or 2 if one cannot be "
       "weighed; 0 is off",
       kFlagOnly},
      {"allow-unweighed", kWeigh, Texts(FIELD(fleet.unweighed_allowed), "KIND,..."),
       "Let objects of these kinds pass although their pods cannot be weighed", kFlagOnly},
      {"runtime", kWeigh,
       Choice(FIELD(fleet.runtime),
              {"containerd", "containerd-1.6", "containerd-2.3", "cri-o", "docker"}),
       "The nodes' runtime; containerd is 1.7 to 2.2. A container's size differs by up to 20%",
       kFlagOnly},
      {"client-side-apply", kWeigh, Switch(FIELD(fleet.client_side_apply)),
       "Count the copy of its manifest that kubectl apply puts into a bare Pod or a Tekton run",
       kFlagOnly},
      {"quiet", kListing, Switch(FIELD(listing.quiet)),
       "Print only ids, or namespace/name of terminated pods", kFlagOnly, 'q'},
      {"no-trunc", kListing, Switch(FIELD(listing.no_trunc)), "Print ids and names in full",
       kFlagOnly},
      {"state", kInspectList, Text(FIELD(listing.state), "STATE"),
       "Only created, running, exited or unknown containers; ready or notready pods", kFlagOnly},
      {"container", kLogs, Text(FIELD(logs.container), "NAME"),
       "The container; by default the one that kubectl logs would choose", kFlagOnly, 'c'},
      {"previous", kLogs, Switch(FIELD(logs.previous)), "Print the run before the last one",
       kFlagOnly, 'p'},
      {"tail", kLogs, Cap(FIELD(logs.tail)), "Print only this many of the last lines; -1 is all",
       kFlagOnly},
      {"timestamps", kLogs, Switch(FIELD(logs.timestamps)), "Start each line with its time",
       kFlagOnly},
      {"pod-logs-dir", kLogs, Text(FIELD(logs.folder), "PATH"), "The kubelet's podLogsDir",
       kFlagOnly},
      {"namespace", kListing | kPrune | kLogs, Text(FIELD(listing.pod_namespace), "NAME"),
       "Only this namespace, though the level stays the whole node's; for logs, the pod's",
       kFlagOnly, 'n'},
      {"id", kInspectList, Text(FIELD(listing.id), "ID"), "Only ids that start with this",
       kFlagOnly},
      {"pod", kInspectList, Text(FIELD(listing.pod), "POD"),
       "Only the pod with this name, or whose sandbox's id starts with this", kFlagOnly, 'p'},
      {"name", kInspectList, Text(FIELD(listing.name), "PATTERN", output::CheckNamePattern),
       "Only names that match this regular expression (RE2)", kFlagOnly},
      {"label", kInspectList, Repeated(Text(FIELD(listing.labels), "KEY=VALUE", CheckLabels)),
       "Only those with this label; may be repeated", kFlagOnly},
  };
}

}  // namespace

std::span<const Option> Options() {
  static const std::vector<Option> kOptions = Table();
  return kOptions;
}

const Option* FindOption(std::string_view name) {
  const auto options = Options();
  const auto found = std::ranges::find(options, name, &Option::name);
  return found == options.end() ? nullptr : &*found;
}

}  // namespace guard::cli
