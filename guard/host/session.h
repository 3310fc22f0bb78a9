// Builds the engine from the settings, with the real clients behind its seams.
#pragma once

#include <memory>
#include <stop_token>

#include "cri/client.h"
#include "cri/docker.h"
#include "guard/engine/cycle.h"
#include "guard/host/kubelet.h"
#include "guard/kube/pod_writes.h"
#include "guard/settings.h"

namespace guard {

// Null with --kubeconfig none. A kubeconfig that the operator named must be usable; one that is
// discovered may fail later, as the API itself may.
absl::StatusOr<std::shared_ptr<kube::Client>> ConnectApi(const Settings& settings,
                                                         std::stop_token stop = {});

// In two steps, so that a removal which is under way can still be answered, and logged.
struct Shutdown {
  std::stop_source stop;    // Nothing more starts.
  std::stop_source cancel;  // Calls are given up.
};

// The engine for the runtime at one socket.
class RuntimeSession {
 public:
  RuntimeSession(
      const Settings& settings, const Chosen& socket, const std::shared_ptr<kube::Client>& api,
      std::shared_ptr<PodSource> pods, Listeners listeners, const Shutdown& shutdown,
      std::function<void()> on_call = [] {});

  // For a command that runs once.
  static absl::StatusOr<std::unique_ptr<RuntimeSession>> Open(const Settings& settings,
                                                              Listeners listeners = {},
                                                              const Shutdown& shutdown = {});

  Cycle& cycle() { return cycle_; }
  cri::RuntimeClient& reader() { return reader_; }
  kube::Client* api() { return api_.get(); }  // Null with --kubeconfig none.
  [[nodiscard]] Discovered Describe(const Settings& settings) const;

 private:
  base::Clock clock_;
  Chosen socket_;
  std::shared_ptr<kube::Client> api_;
  std::shared_ptr<PodSource> pods_;
  cri::Connection connection_;
  cri::RuntimeClient reader_{connection_};
  cri::RemoverClient remover_{connection_};
  cri::DockerAdapter runtime_{reader_, remover_, [this] { return cri::RuntimeName(connection_); }};
  kube::ApiPodWriter writer_;
  HostKubelet kubelet_;
  Gate gate_;
  Cycle cycle_;
};

}  // namespace guard
