// What the operator has chosen.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "base/time.h"

namespace guard {

struct Policy {
  std::uint32_t high_percent = 70;
  std::uint32_t low_percent = 50;
  std::optional<std::uint64_t> max_dead_containers;
  std::optional<std::uint64_t> max_dead_per_container;
  base::Duration min_container_age = std::chrono::minutes(1);
  bool all = false;
  bool assume_finished = false;
  bool include_previous_boot = false;
};

}  // namespace guard
