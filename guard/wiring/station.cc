#include "guard/wiring/station.h"

#include "base/text.h"
#include "cri/endpoint.h"
#include "guard/kube/pod_list.h"

namespace guard {

absl::StatusOr<std::shared_ptr<kube::Client>> ConnectApi(const Settings& settings,
                                                         std::stop_token stop) {
  if (base::Lower(settings.kubeconfig) == "none") return nullptr;
  std::optional<kube::CredentialSource> source;
  if (!settings.kubeconfig.empty()) {
    source = {.path = settings.kubeconfig};
    RETURN_IF_ERROR(base::Within("kubeconfig", kube::LoadCredentials(*source).status()));
  }
  return std::make_shared<kube::Client>(kube::Client::Options{.source = source,
                                                              .node_name = settings.node_name,
                                                              .timeout = settings.timeout,
                                                              .stop = std::move(stop)});
}

Station::Station(const Settings& settings, const std::string& socket, PodSource& pods,
                 std::stop_token stop)
    : connection({.socket = socket,
                  .timeout = settings.timeout,
                  .max_reply_bytes = settings.max_reply_size,
                  .stop = std::move(stop)}),
      runtime(connection),
      observer(
          runtime, pods,
          {.message_limit = settings.message_limit, .max_reply_bytes = settings.max_reply_size}) {}

absl::StatusOr<OneShot> ConnectOnce(const Settings& settings) {
  OneShot once;
  ASSIGN_OR_RETURN(once.api, ConnectApi(settings));
  ASSIGN_OR_RETURN(const std::string socket, cri::DiscoverSocket(settings.runtime_endpoint));
  if (once.api) {
    once.pods = std::make_unique<kube::ListedPods>(once.api);
  } else {
    once.pods = std::make_unique<NoPodSource>();
  }
  once.station = std::make_unique<Station>(settings, socket, *once.pods);
  return once;
}

}  // namespace guard
