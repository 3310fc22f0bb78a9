// Reads the node: the runtime first, then the API, because absence counts only in that order.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "cri/reader.h"
#include "guard/core/outcome.h"
#include "guard/pod_source.h"

namespace guard {

Machine ThisMachine();

class Observer {
 public:
  struct Options {
    std::uint64_t message_limit = 0;
    std::uint64_t max_reply_bytes = 0;
    std::function<Machine()> machine = ThisMachine;
  };

  Observer(cri::Runtime& runtime, PodSource& pods, Options options)
      : reader_(runtime, options.max_reply_bytes), pods_(pods), options_(std::move(options)) {}

  absl::StatusOr<Observation> Observe();

  [[nodiscard]] bool CanRefresh() const { return pods_.CanRefresh(); }
  // Replaces the observation's view of the API with a fresh one.
  void Refresh(Observation& observation);
  // Remembers the pods that a fresh, trusted list lacked, so that they need no second one.
  void NoteGone(const Facts& facts);

  void Forget(std::span<const Removal> removed);

 private:
  cri::Reader reader_;
  PodSource& pods_;
  Options options_;
  std::shared_ptr<const TextSet<std::string>> gone_;
};

}  // namespace guard
