// Builds the destroying side of the guard. Only `prune` and `run` include this.
#pragma once

#include <memory>
#include <optional>

#include "guard/kube/pod_delete.h"
#include "guard/means.h"
#include "guard/wiring/station.h"

namespace guard {

class Armoury {
 public:
  Armoury(Station& station, const std::shared_ptr<kube::Client>& api, Journal::Listeners listeners,
          std::stop_token stop = {})
      : remover_(station.connection),
        pods_(api),
        journal_(std::move(listeners)),
        means_{station.runtime, remover_, api ? &pods_ : nullptr, journal_, std::move(stop)} {}

  [[nodiscard]] const Means* means() const { return &means_; }

 private:
  cri::RemoverClient remover_;
  kube::ApiPodDeleter pods_;
  Journal journal_;
  Means means_;
};

}  // namespace guard
