// Changes pods in the API.
#pragma once

#include <memory>

#include "guard/engine/api.h"
#include "guard/kube/client.h"

namespace guard::kube {

class ApiPodWriter final : public PodWriter {
 public:
  explicit ApiPodWriter(std::shared_ptr<Client> client) : client_(std::move(client)) {}

  absl::Status Delete(const ApiPod& pod) override;
  absl::Status WriteStatus(const PodResult& result) override;

 private:
  std::shared_ptr<Client> client_;
  // Deletions come one at a time. A handshake for each would not keep up with a storm.
  std::optional<KeepAlive> connection_;
};

}  // namespace guard::kube
