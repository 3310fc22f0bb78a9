// Reads both lists whole, by the cheapest route that works.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>

#include "cri/runtime.h"

namespace cri {

class Reader {
 public:
  Reader(Runtime& runtime, std::uint64_t max_reply_bytes)
      : runtime_(runtime), max_reply_bytes_(max_reply_bytes) {}

  absl::StatusOr<Snapshot> Read();

  // The runtime's send limit, once a refusal has stated it.
  [[nodiscard]] std::optional<std::uint64_t> runtime_limit() const { return runtime_limit_; }

  // Tells the reader what was removed, so that what it gathered before still adds up.
  void Forget(const std::unordered_set<std::string_view>& ids);

 private:
  // The last gathered list. It spares a node that is stuck over the limit a walk in every cycle.
  template <typename Item>
  struct Memory {
    List<Item> list;
    base::Steady::time_point rest_until;
  };

  template <typename Item>
  absl::StatusOr<List<Item>> ReadList(std::optional<Memory<Item>>& memory,
                                      std::span<const Sandbox> sandboxes);
  template <typename Item>
  absl::StatusOr<List<Item>> ReadOversize(std::uint64_t bytes, std::optional<Memory<Item>>& memory,
                                          std::span<const Sandbox> sandboxes);

  Runtime& runtime_;
  std::uint64_t max_reply_bytes_;
  std::optional<std::uint64_t> runtime_limit_;
  std::optional<Memory<Container>> containers_;
  std::optional<Memory<Sandbox>> sandboxes_;
};

}  // namespace cri
