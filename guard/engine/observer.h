// Reads the node: the runtime first, then the API, because absence counts only in that order.
#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>

#include "guard/engine/api.h"
#include "guard/engine/state.h"

namespace guard {

struct Observer {
  cri::Runtime& runtime;
  PodSource& pods;
  const base::Clock& clock;
  std::function<Machine()> machine;
  std::uint64_t message_limit = 0;
  std::uint64_t max_reply_bytes = 0;
  KubeletLists kubelet_lists = KubeletLists::kAuto;
  ExitReader::Look look = [](const std::string&) { return Presence::kUnknown; };
  base::Duration patience{};  // As in base::Workers.

  [[nodiscard]] absl::StatusOr<Observed> Observe(const State& state) const;
  // For `inspect`, which removes nothing: the two lists and the API are asked side by side. If the
  // runtime cannot be read, `cancel` ends the call to the API.
  [[nodiscard]] absl::StatusOr<Observation> ObserveAtOnce(const std::stop_source& cancel) const;

 private:
  [[nodiscard]] bool Streams() const;
  [[nodiscard]] Observation Complete(cri::Reading& reading, ApiView api) const;
  ExitMemory ReadExits(const ExitMemory& before, Observation& observation) const;
};

}  // namespace guard
