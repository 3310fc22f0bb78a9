#include "guard/audit/remedy.h"

#include "base/text.h"

namespace guard::audit {
namespace {

constexpr std::string_view kKubeadmStanza = R"(controllerManager:
  extraArgs:
    - name: terminated-pod-gc-threshold
      value: "{0}")";

// A format, in which {0} is the value, {1} the file and {2} the distribution.
std::string Template(Manager manager) {
  constexpr std::string_view kApply =
      "# Add this to the ClusterConfiguration, then on each control-plane node run\n"
      "#   kubeadm init phase control-plane controller-manager --config FILE\n";
  switch (manager) {
    case Manager::kManifest:
      return "# On each control-plane node:\ncri-guard audit --fix {0}{1}";
    case Manager::kKubeadm:
      return std::string(kApply).append(kKubeadmStanza);
    case Manager::kKubeadmV1beta3:
      return std::string(kApply) +
             "controllerManager:\n  extraArgs:\n    terminated-pod-gc-threshold: \"{0}\"";
    case Manager::kOpenShift:
      return R"(# This override is unsupported, and blocks minor-version upgrades until it is removed.
oc patch kubecontrollermanager cluster --type=merge -p '{{"spec":{{"unsupportedConfigOverrides":{{"extendedArguments":{{"terminated-pod-gc-threshold":["{0}"]}}}}}}}}')";
    case Manager::kK3s:
    case Manager::kRke2:
      return R"(# Save this as /etc/rancher/{2}/config.yaml.d/zz-terminated-pods.yaml on each server, and restart {2}.
kube-controller-manager-arg+:
  - terminated-pod-gc-threshold={0})";
    case Manager::kTalos:
      return "# Apply this patch with talosctl patch machineconfig.\ncluster:\n  "
             "controllerManager:\n    extraArgs:\n      terminated-pod-gc-threshold: \"{0}\"";
    case Manager::kTalosDocument:
      return "# Apply this patch with talosctl patch machineconfig.\napiVersion: v1alpha1\nkind: "
             "KubeControllerManagerConfig\nextraArgs:\n  terminated-pod-gc-threshold: \"{0}\"";
    case Manager::kKops:
      return "# Add this with kops edit cluster, then update the cluster and roll its control "
             "plane.\nspec:\n  kubeControllerManager:\n    terminatedPodGCThreshold: {0}";
    case Manager::kKubespray:
      return "# Set this, unless kube_kubeadm_controller_extra_args overrides it, and run the "
             "playbook.\nkube_controller_terminated_pod_gc_threshold: {0}";
    case Manager::kSystemd:
      return "# Make this ExecStart's last flag, then run systemctl daemon-reload and restart the "
             "unit.\n--terminated-pod-gc-threshold={0}";
    case Manager::kMicroK8s:
      return "# Make this the file's last line, then run: snap restart "
             "microk8s\n--terminated-pod-gc-threshold={0}";
    case Manager::kUnknown:
      break;
  }
  return "# Restart the controller manager with this as its last "
         "flag.\n--terminated-pod-gc-threshold={0}";
}

}  // namespace

std::string Remedy(const Finding& finding, std::int64_t value) {
  // A pod read from the API or a pipe has no file here; the default is kubeadm's.
  const bool in_file = finding.form == "static-pod" && finding.source != "-";
  const std::string remedy =
      fmt::format(fmt::runtime(Template(finding.manager)), value,
                  in_file ? " " + base::Printable(base::ShellWord(finding.source)) : "",
                  finding.manager == Manager::kRke2 ? "rke2" : "k3s");
  if (finding.collector_on) return remedy;
  return "# Put pod-garbage-collector-controller first in --controllers.\n" + remedy;
}

std::string KubeadmReminder(std::int64_t value) {
  return "# kubeadm upgrade will undo this edit unless the ClusterConfiguration has it too:\n"
         "#   kubectl -n kube-system edit configmap kubeadm-config\n" +
         fmt::format(fmt::runtime(kKubeadmStanza), value);
}

}  // namespace guard::audit
