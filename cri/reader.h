// Reads both lists whole, by the cheapest route that works.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>

#include "cri/runtime.h"

namespace cri {

// The last gathered list. It spares a node that is stuck over the limit a walk in every cycle.
template <typename Item>
struct Gathered {
  List<Item> list;
  base::Moment next_walk;
  base::Moment expires;
};

// What one reading leaves to the next.
struct ReadMemory {
  std::optional<std::uint64_t> runtime_limit;  // Its send limit, once a refusal has stated it.
  std::optional<Gathered<Container>> containers;
  std::optional<Gathered<Sandbox>> sandboxes;
};

struct Reading {
  Snapshot snapshot;
  ReadMemory memory;
};

// The first call for each list is the one that the kubelet makes. The sandboxes come first, so that
// every container of a listed sandbox is seen.
absl::StatusOr<Reading> Read(Runtime& runtime, const base::Clock& clock,
                             std::uint64_t max_reply_bytes, ReadMemory memory,
                             bool kubelet_streams = false);

// Without the items that were removed, so that what was gathered still adds up.
ReadMemory Without(ReadMemory memory, const std::unordered_set<std::string_view>& ids);

}  // namespace cri
