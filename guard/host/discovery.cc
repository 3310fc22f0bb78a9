#include "guard/host/discovery.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/yaml.h"
#include "cri/client.h"
#include "cri/endpoint.h"
#include "guard/host/kubelet_settings.h"
#include "guard/kube/pem.h"

namespace guard {
namespace {

constexpr const char* kByKubelet = "the running kubelet";
constexpr const char* kByPath = "a usual path";

// Those of one distribution come first: beside them there is often Docker's containerd.
// RKE2 has the sockets of k3s, and OpenShift has CRI-O's.
constexpr std::array kUsualSockets{"/run/k3s/containerd/containerd.sock",
                                   "/run/k3s/cri-dockerd/cri-dockerd.sock",
                                   "/run/k0s/containerd.sock",
                                   "/var/snap/microk8s/common/run/containerd.sock",
                                   "/run/crio/crio.sock",
                                   "/var/run/cri-dockerd.sock",
                                   cri::kContainerdSocket};

constexpr const char* kK3sKubeconfig = "/var/lib/rancher/k3s/agent/kubelet.kubeconfig";
// The first is kubeadm's, and the second that of EKS, GKE, AKS and OpenShift. The last two are
// those of Talos and Bottlerocket.
constexpr std::array kUsualKubeconfigs{"/etc/kubernetes/kubelet.conf",
                                       "/var/lib/kubelet/kubeconfig",
                                       kK3sKubeconfig,
                                       "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
                                       "/var/lib/k0s/kubelet.conf",
                                       "/var/snap/microk8s/current/credentials/kubelet.config",
                                       "/etc/kubernetes/kubeconfig-kubelet",
                                       "/etc/kubernetes/kubelet/kubeconfig"};

absl::StatusOr<Chosen> SocketFrom(const std::string& source, std::string_view endpoint) {
  absl::StatusOr<std::string> socket = cri::ParseEndpoint(endpoint);
  if (!socket.ok()) return base::Within(source, socket.status());
  return Chosen{*socket, source};
}

// Docker's containerd answers, but has no CRI. A runtime that hangs is still the runtime.
bool LacksCri(const std::string& socket, const Settings& settings) {
  constexpr base::Duration kPatience = std::chrono::seconds(1);
  const cri::Connection connection(
      {socket, std::min(settings.timeout, kPatience), settings.max_reply_size});
  return absl::IsUnimplemented(cri::RuntimeName(connection).status());
}

// Nothing if it names none.
absl::StatusOr<std::optional<Chosen>> CrictlsSocket() {
  const std::string named = base::Environment("CRI_CONFIG_FILE");
  const std::string file = named.empty() ? "/etc/crictl.yaml" : named;
  if (named.empty() && !base::MayExist(file)) return std::nullopt;
  ASSIGN_OR_RETURN(const auto config, base::ReadYamlMap(file));
  const base::Yaml& value = (*config)["runtime-endpoint"];
  if (value.text().empty() && value.items().empty()) return std::nullopt;
  return SocketFrom(file, std::string(value.text()));
}

absl::StatusOr<Chosen> UsualSocket(const Settings& settings, bool k3s) {
  std::vector<std::string> present;
  std::ranges::copy_if(kUsualSockets, std::back_inserter(present), base::MayExist);
  // While k3s runs, its own runtime is the one, even if that is down for a moment.
  if (k3s && !present.empty() && present.front().starts_with("/run/k3s/"))
    std::erase_if(present, [](const std::string& each) { return !each.starts_with("/run/k3s/"); });
  // One that serves CRI wins over one that a removed runtime left behind, and that over Docker's.
  const auto rank = [&](const std::string& socket) {
    if (!cri::CheckSocket(socket).ok()) return 1;
    return LacksCri(socket, settings) ? 2 : 0;
  };
  if (!present.empty()) return Chosen{std::ranges::min(present, {}, rank), kByPath};
  return base::Error(absl::StatusCode::kUnavailable,
                     "runtime down: no socket at {} or the other usual places; start the runtime, "
                     "or name its socket with --runtime-endpoint",
                     cri::kContainerdSocket);
}

// On OpenShift, the path of kubeadm's kubeconfig holds the kubelet's configuration.
bool IsAnotherKind(const std::string& path) {
  const auto file = base::ReadYamlMap(path);
  return file.ok() && !(**file)["kind"].null() && (**file)["kind"].text() != "Config";
}

}  // namespace

absl::StatusOr<Chosen> DiscoverSocket(const Settings& settings, const std::string& before) {
  if (!settings.runtime_endpoint.empty())
    return SocketFrom("--runtime-endpoint", settings.runtime_endpoint);
  if (const std::string value = base::Environment("CONTAINER_RUNTIME_ENDPOINT"); !value.empty())
    return SocketFrom("CONTAINER_RUNTIME_ENDPOINT", value);
  ASSIGN_OR_RETURN(const std::optional<Chosen> crictls, CrictlsSocket());
  const KubeletSettings kubelet = RunningKubelet().value_or(KubeletSettings());
  absl::StatusOr<Chosen> named = SocketFrom(kByKubelet, kubelet.endpoint);
  const bool crictls_exists = crictls && base::MayExist(crictls->value);
  if (crictls && (crictls_exists || !named.ok()) && !LacksCri(crictls->value, settings)) {
    std::error_code ignored;
    if (named.ok() && std::filesystem::weakly_canonical(crictls->value, ignored) !=
                          std::filesystem::weakly_canonical(named->value, ignored)) {
      base::Log(base::Severity::kWarning,
                fmt::format("{} names the socket {}, but the kubelet uses {}. To look at the "
                            "kubelet's, pass --runtime-endpoint.",
                            crictls->source, crictls->value, named->value));
    }
    return *crictls;
  }
  if (named.ok() && !LacksCri(named->value, settings)) return named;
  if (!before.empty()) return Chosen{before, kByPath};
  absl::StatusOr<Chosen> usual = UsualSocket(settings, kubelet.k3s);
  return !usual.ok() && crictls ? *crictls : usual;
}

bool IsGuess(const Chosen& socket) { return socket.source == kByPath; }

absl::StatusOr<kube::Credentials> DiscoverCredentials(const std::string& flag, Chosen& chosen) {
  if (!flag.empty()) {
    chosen = {flag, "--kubeconfig"};
    return kube::LoadCredentials({.path = flag});
  }
  if (const auto account = kube::ServiceAccount()) {
    chosen = {account->path, "this pod's service account"};
    return kube::LoadCredentials(*account);
  }
  const KubeletSettings kubelet = RunningKubelet().value_or(KubeletSettings());
  std::vector<Chosen> candidates{{kubelet.k3s ? kK3sKubeconfig : kubelet.kubeconfig, kByKubelet}};
  for (const char* path : kUsualKubeconfigs) candidates.push_back({path, kByPath});
  chosen = {"", "none was found"};
  absl::Status first_fault =
      absl::FailedPreconditionError("found no kubeconfig; pass --kubeconfig PATH");
  for (const Chosen& candidate : candidates) {
    if (!base::MayExist(candidate.value)) continue;
    absl::StatusOr<kube::Credentials> credentials = kube::LoadCredentials({candidate.value});
    if (!credentials.ok() && (!chosen.value.empty() || IsAnotherKind(candidate.value))) continue;
    chosen = candidate;
    if (credentials.ok()) return credentials;
    first_fault = credentials.status();
  }
  return first_fault;
}

Chosen DiscoverNodeName(const std::string& flag, const kube::Credentials& credentials) {
  if (!flag.empty()) return {flag, "--node-name"};
  if (std::string name = base::Environment("NODE_NAME"); !name.empty()) return {name, "NODE_NAME"};
  const std::string certified = kube::CommonName(credentials.certificate_pem).value_or("");
  if (std::string_view name = certified; base::Consume(name, "system:node:"))
    return {std::string(name), "the client certificate"};
  if (const auto kubelet = RunningKubelet(); kubelet && !kubelet->node_name.empty())
    return {kubelet->node_name, kByKubelet};
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  // As the kubelet does.
  return {base::Lower(host.data()), "the host name"};
}

}  // namespace guard
