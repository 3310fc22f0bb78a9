// Deletes pods in the API.
#pragma once

#include <memory>

#include "guard/kube/client.h"
#include "guard/pod_deleter.h"

namespace guard::kube {

class ApiPodDeleter final : public PodDeleter {
 public:
  explicit ApiPodDeleter(std::shared_ptr<Client> client) : client_(std::move(client)) {}

  absl::Status Delete(const ApiPod& pod) override;
  [[nodiscard]] base::Duration Wait(const absl::Status& status) const override {
    return RetryAfter(status);
  }

 private:
  std::shared_ptr<Client> client_;
};

}  // namespace guard::kube
