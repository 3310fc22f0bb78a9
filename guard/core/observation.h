// Everything that a plan is made from, as values.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "cri/snapshot.h"

namespace guard {

enum class Phase : std::uint8_t { kPending, kRunning, kSucceeded, kFailed, kUnknown };

// The few fields that we keep of a pod in the API.
struct ApiPod {
  std::string uid;
  std::string name;
  std::string pod_namespace;
  Phase phase = Phase::kUnknown;
  base::Time created_at;
  std::optional<base::Time> finished_at;
  bool restarts_always = false;
  bool keep = false;

  [[nodiscard]] bool finished() const {
    return phase == Phase::kSucceeded || phase == Phase::kFailed;
  }
};

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    return absl::Hash<absl::string_view>()({text.data(), text.size()});
  }
};

template <typename Key, typename Value>
using TextMap = absl::flat_hash_map<Key, Value, TextHash, std::equal_to<>>;

using ApiPods = TextMap<std::string, ApiPod>;  // By UID.

struct ApiNode {
  std::string name;
  std::string boot_id;
  std::optional<std::uint64_t> pod_capacity;
};

struct ApiView {
  // Why this is not a complete list of the node's pods; empty if it is. Pods read before a failure
  // stay in `pods`, where they can only ever protect.
  std::string problem = "the API was not asked";
  // A consistent list, requested after the runtime was read.
  bool fresh = false;
  bool turned_off = false;
  ApiNode node{};
  std::shared_ptr<const ApiPods> pods = std::make_shared<const ApiPods>();
};

struct Machine {
  std::string boot_id;
  base::Time booted_at;
  base::Time now;
};

struct Observation {
  cri::Snapshot runtime;
  ApiView api;
  Machine machine;
  std::uint64_t limit_bytes = 0;

  [[nodiscard]] bool complete() const {
    return runtime.containers.complete && runtime.sandboxes.complete;
  }
};

}  // namespace guard
