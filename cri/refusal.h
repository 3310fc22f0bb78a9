// What a runtime's error text says.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cri {

struct Refusal {
  std::uint64_t bytes = 0;
  std::uint64_t limit = 0;
  bool by_runtime = false;  // Otherwise by our own receive limit.

  bool operator==(const Refusal&) const = default;
};

// Reads "... message larger than max (16986000 vs. 16777216)".
std::optional<Refusal> ParseRefusal(std::string_view message);

// The status code cannot tell: CRI-O says NOT_FOUND for both an ambiguous and an absent id.
bool SaysAmbiguous(std::string_view message);

// Someone else, usually the kubelet, is removing the same container.
bool SaysBeingRemoved(std::string_view message);

}  // namespace cri
