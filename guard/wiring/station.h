// Builds the reading side of the guard from its settings.
#pragma once

#include <memory>
#include <stop_token>

#include "cri/client.h"
#include "guard/kube/client.h"
#include "guard/observe.h"
#include "guard/settings.h"

namespace guard {

// Null with --kubeconfig none. A kubeconfig that the operator named must be usable; one that is
// discovered may fail later, as the API itself may.
absl::StatusOr<std::shared_ptr<kube::Client>> ConnectApi(const Settings& settings,
                                                         std::stop_token stop = {});

// The runtime at one socket, ready to be observed.
struct Station {
  Station(const Settings& settings, const std::string& socket, PodSource& pods,
          std::stop_token stop = {});

  cri::Connection connection;
  cri::RuntimeClient runtime;
  Observer observer;
};

// What a command that runs once needs.
struct OneShot {
  std::shared_ptr<kube::Client> api;
  std::unique_ptr<PodSource> pods;
  std::unique_ptr<Station> station;
};

absl::StatusOr<OneShot> ConnectOnce(const Settings& settings);

}  // namespace guard
