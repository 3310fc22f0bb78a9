// What the running kubelet's command line and configuration files say.
#pragma once

#include <optional>
#include <string>

#include "guard/node/observation.h"

namespace guard {

// A text is empty where they do not say.
struct KubeletSettings {
  std::string endpoint;
  std::string kubeconfig;
  std::string node_name;
  StreamingGate streaming_gate = StreamingGate::kUnknown;
  bool k3s = false;  // It hides its flags.
};

// Nothing unless just one kubelet has been seen to run. While it is down, what it last said stands.
// May be called from several threads, and often.
std::optional<KubeletSettings> RunningKubelet();

}  // namespace guard
