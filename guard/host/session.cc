#include "guard/host/session.h"

#include "guard/host/discovery.h"
#include "guard/host/machine.h"
#include "guard/kube/pod_list.h"

namespace guard {
namespace {

base::Duration PatienceOf(const Settings& settings) { return settings.timeout / 10; }

}  // namespace

absl::StatusOr<std::shared_ptr<kube::Client>> ConnectApi(const Settings& settings,
                                                         std::stop_token stop) {
  if (!UsesApi(settings)) return nullptr;
  const auto credentials = [flag = settings.kubeconfig] {
    Chosen ignored;
    return DiscoverCredentials(flag, ignored);
  };
  if (!settings.kubeconfig.empty())
    RETURN_IF_ERROR(base::Within("kubeconfig", credentials().status()));
  const auto node_name = [flag = settings.node_name](const kube::Credentials& ours) {
    return DiscoverNodeName(flag, ours).value;
  };
  return std::make_shared<kube::Client>(kube::Client::Options{.credentials = credentials,
                                                              .node_name = node_name,
                                                              .timeout = settings.timeout,
                                                              .stop = std::move(stop)});
}

RuntimeSession::RuntimeSession(const Settings& settings, const Chosen& socket,
                               const std::shared_ptr<kube::Client>& api,
                               std::shared_ptr<PodSource> pods, Listeners listeners,
                               const Shutdown& shutdown, std::function<void()> on_call)
    : socket_(socket),
      api_(api),
      pods_(std::move(pods)),
      connection_({socket.value, settings.timeout, settings.max_reply_size,
                   shutdown.cancel.get_token(), std::move(on_call)}),
      writer_(api),
      kubelet_(settings.kubelet_restart_command, shutdown.cancel.get_token()),
      gate_(settings.policy, runtime_, api ? &writer_ : nullptr, kubelet_,
            shutdown.stop.get_token(), std::move(listeners)),
      cycle_{.observer = {runtime_, *pods_, clock_, ThisMachine, settings.message_limit,
                          settings.max_reply_size, settings.kubelet_lists, LookFor,
                          PatienceOf(settings)},
             .executor = {runtime_, gate_, clock_, shutdown.stop.get_token(), /*width=*/4,
                          PatienceOf(settings)},
             .policy = settings.policy} {}

absl::StatusOr<std::unique_ptr<RuntimeSession>> RuntimeSession::Open(const Settings& settings,
                                                                     Listeners listeners,
                                                                     const Shutdown& shutdown) {
  ASSIGN_OR_RETURN(const auto api, ConnectApi(settings, shutdown.cancel.get_token()));
  ASSIGN_OR_RETURN(const Chosen socket, DiscoverSocket(settings));
  auto pods = api ? std::make_shared<kube::ListedPods>(api) : std::make_shared<PodSource>();
  return std::make_unique<RuntimeSession>(settings, socket, api, std::move(pods),
                                          std::move(listeners), shutdown);
}

Discovered RuntimeSession::Describe(const Settings& settings) const {
  Discovered discovered{socket_, {"none", "--kubeconfig"}, {"", "the API is not used"}};
  if (!api_ || !DiscoverCredentials(settings.kubeconfig, discovered.kubeconfig).ok())
    return discovered;
  discovered.node_name =
      DiscoverNodeName(settings.node_name, api_->Authenticate().value_or(kube::Credentials()));
  return discovered;
}

}  // namespace guard
