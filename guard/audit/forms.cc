// What differs between the forms: how to recognise one, its flags' place, default and remedy.
#include "guard/audit/subject.h"

namespace guard::audit {
namespace {

// The first row that matches counts. Spaces separate marks, and places. In a remedy, STANZA stands
// for the flag in the first place.
std::vector<Form> Rows() {
  using enum Spelling;
  using enum Scope;
  constexpr bool kPatch = true;
  const std::string flag = "\n--terminated-pod-gc-threshold={0}";
  const std::string kubeadm =
      "# Add this to the ClusterConfiguration, then on each control-plane node run\n"
      "#   kubeadm init phase control-plane controller-manager --config FILE\nSTANZA";
  const std::string openshift =
      R"(# This override is unsupported, and blocks minor-version upgrades until it is removed.
oc patch kubecontrollermanager cluster --type=merge -p '{{"spec":{{"unsupportedConfigOverrides":{{"extendedArguments":{{"terminated-pod-gc-threshold":["{0}"]}}}}}}}}')";
  const std::string talos = "# Apply this patch with talosctl patch machineconfig.\n";
  const std::string apply = "# Add this, and apply it.\nSTANZA";
  const std::string other = "# Set the threshold to {0} there, and apply the file.";
  const std::string section =
      "controllerManager:\n    extraArgs:\n      terminated-pod-gc-threshold: '{0}'";
  const auto drop_in = [](const std::string& name) {
    return "# Save this as /etc/rancher/" + name +
           "/config.yaml.d/zz-terminated-pods.yaml on each server, and restart " + name +
           ".\nkube-controller-manager-arg+:\n  - terminated-pod-gc-threshold={0}";
  };
  constexpr std::string_view kClass =
      "spec.template.spec.kubeadmConfigSpec.clusterConfiguration.controllerManager.extraArgs";
  constexpr std::string_view kClusterApi = kClass.substr(kClass.find("spec.kubeadm"));
  constexpr auto kTalos =
      "cluster.controllerManager.extraArgs machine.controlPlane.controllerManager.disabled";
  constexpr auto kRancher = R"(kube-controller(-manager)?-arg\+?|disable-controller-manager)";
  // clang-format off
  return {
    {"kubeadm", "kind=ClusterConfiguration apiVersion=kubeadm.k8s.io/v1(beta[4-9])?",
     "controllerManager.extraArgs", kubeadm, kPairs},
    {"kubeadm", "kind=ClusterConfiguration apiVersion=kubeadm.k8s.io/v1beta[123]",
     "controllerManager.extraArgs", kubeadm},
    {"cluster-api", "kind=KubeadmControlPlane apiVersion=.*/v1(alpha.|beta1) spec.version=.* "
     "spec.kubeadmConfigSpec=", kClusterApi, apply},
    {"cluster-api", "kind=KubeadmControlPlane spec.version=.* spec.kubeadmConfigSpec=", kClusterApi,
     apply, kPairs},
    {"cluster-api", "kind=KubeadmControlPlane", kClusterApi, other, kAny, kFragment},
    {"cluster-api", "kind=KubeadmControlPlaneTemplate apiVersion=.*/v1(alpha.|beta1) spec=", kClass, apply},
    {"cluster-api", "kind=KubeadmControlPlaneTemplate spec=", kClass, apply, kPairs},
    {"kind", "kind=Cluster apiVersion=kind.*", "controllerManager.extraArgs",
     "# Add this, and create the cluster again.\nkubeadmConfigPatches:\n- |\n  kind: ClusterConfigu"
     "ration\n  " + section, kAny},
    {"openshift-cr", "kind=KubeControllerManager spec=", "spec.observedConfig.extendedArguments "
     "spec.unsupportedConfigOverrides.extendedArguments", openshift},
    {"openshift-config", "kind=KubeControllerManagerConfig apiVersion=kubecontrolplane.*",
     "extendedArguments", openshift},
    {"kops", "kind=Cluster apiVersion=kops.*",
     "spec.kubeControllerManager.terminatedPodGCThreshold|controllers",
     "# Add this with kops edit cluster, then update the cluster and roll its control plane.\n"
     "spec:\n  kubeControllerManager:\n    terminatedPodGCThreshold: {0}"},
    {"k0s", "(?i)kind=Cluster(Config)?|spec.(api|network|storage)= apiVersion=k0s.k0sproject.io/.*",
     "spec.controllerManager.extraArgs", "# Add this on each controller, and restart k0s.\nSTANZA"},
    {"k0s", "apiVersion=k0sctl.k0sproject.io/.*|kind=K0sControlPlane(Template)? spec=", "",
     "# Add this to the k0s configuration in it, and apply the file.\nspec:\n  " + section, kAny,
     kConfiguration, kPatch},
    {"talos", R"(talosVersion=v?1\.(1[4-9]|[2-9]\d).* clusterName=.+ nodes=)", "",
     "# Add this patch.\ncluster:\n  " + section, kAny, kConfiguration, !kPatch, 100},
    {"talos", "clusterName=.+ endpoint=.+ nodes=", "", "# Add this patch.\ncluster:\n  " + section,
     kAny, kConfiguration, !kPatch, kUpstreamDefault, "Talos 1.14 and later default to 100"},
    {"talos", "kind=KubeControllerManagerConfig apiVersion=v1alpha1", "extraArgs enabled",
     talos + "apiVersion: v1alpha1\nkind: KubeControllerManagerConfig\nSTANZA", kMap,
     kConfiguration, kPatch, 100},
    {"talos", "version=v1alpha1 machine.type=.+ cluster=", kTalos, talos + "STANZA",
     kMap, kConfiguration, !kPatch, kUpstreamDefault, "Talos 1.14 and later default to 100"},
    {"talos", "machine=|apiVersion=v1alpha1|cluster.(controllerManager|apiServer|network|etcd|proxy"
     "|scheduler|coreDNS|.*Manifests)=.*", kTalos, talos + "STANZA", kMap, kFragment, kPatch},
    {"rke1", "nodes= services.kube(-controller|-api|let)=", "services.kube-controller.extra_args",
     "# Add this, and run rke up.\nSTANZA", kMap, kConfiguration, !kPatch, 1000},
    {"k3s", R"(kube-[a-z-]+-arg\+=.*)", kRancher, drop_in("k3s"), kFlags, kFragment, kPatch},
    {"k3s", "(kube-(apiserver|scheduler|controller(-manager)?)-args?|write-kubeconfig-mode|tls-san|"
     "cluster-init|secrets-encryption|disable-controller-manager)=.*", kRancher, drop_in("k3s"),
     kFlags},
    {"rke2", "", "", drop_in("rke2"), kFlags, kConfiguration, !kPatch, 1000},
    {"kubespray", "kube_(controller_terminated_pod_gc_threshold|kubeadm_controller_extra_args)=.*",
     "kube_controller_terminated_pod_gc_threshold kube_kubeadm_controller_extra_args",
     "# Set this, unless kube_kubeadm_controller_extra_args overrides it, and run the playbook.\n"
     "kube_controller_terminated_pod_gc_threshold: {0}", kMap, kFragment},
    {"other", "", "", other, kAny, kFragment},
    {"static-pod", "", "", "# On each control-plane node:\ncri-guard audit --fix {0}{1}", kFlags,
     kCommandLine},
    {"systemd-unit", "", "", "# Make this ExecStart's last flag, then run systemctl daemon-reload "
     "and restart the unit." + flag, kFlags, kCommandLine},
    {"server-options", "", "", "# Restart the server with this as its last option.\n"
     "--kube-controller-manager-arg=terminated-pod-gc-threshold={0}", kFlags, kFragment, kPatch},
    {"microk8s-args", "", "", "# Make this the last line, then run: snap restart microk8s" + flag},
    {"process", "", "", "# Restart the controller manager with this as its last flag." + flag},
  };
  // clang-format on
}

Form WithStanza(Form form) {
  std::string stanza;
  std::string indent;
  for (const Word& key : Split(form.places.substr(0, form.places.find(' ')), '.')) {
    stanza += indent + key.text + ":\n";
    indent += "  ";
  }
  const auto* flag = form.spelling == Spelling::kPairs ? "{0}- name: {1}\n{0}  value" : "{0}{1}";
  stanza += fmt::format(fmt::runtime(flag), indent, kThresholdFlag);
  RE2::Replace(&form.remedy, Pattern("STANZA"), stanza + ": \"{0}\"");
  return form;
}

const std::vector<Form>& Forms() {
  static std::vector<Form> forms;
  if (forms.empty()) std::ranges::transform(Rows(), std::back_inserter(forms), WithStanza);
  return forms;
}

void Outline(const base::Yaml& map, const std::string& prefix, std::string& lines) {
  for (std::size_t i = 0; i < map.keys().size(); ++i) {
    const std::string key = fmt::format("{}{}", prefix, map.keys()[i].text().substr(0, 64));
    lines += fmt::format("{}={}\n", key, map.items()[i].text().substr(0, 64));
    if (prefix.empty()) Outline(map.items()[i], key + ".", lines);
  }
}

}  // namespace

const Form& FormNamed(std::string_view name) {
  return *std::ranges::find(Forms(), name, &Form::name);
}

const Form* FormOf(const base::Yaml& document) {
  if (document.keys().empty()) return nullptr;
  std::string lines;
  Outline(document, "", lines);
  const auto holds = [&](const Word& mark) { return Holds(lines, "(?m)^(" + mark.text + ")$"); };
  for (const Form& form : Forms()) {
    if (!form.marks.empty() && std::ranges::all_of(Split(form.marks, ' '), holds)) return &form;
  }
  return nullptr;
}

}  // namespace guard::audit
