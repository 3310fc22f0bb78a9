// The order in which tenants pay: one tenant's flood must not cost the others their history.
#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <span>
#include <vector>

#include "base/clock.h"
#include "guard/rules/pod_index.h"

namespace guard {

// Within an owner, candidates go in the order of these fields.
struct Candidate {
  Index owner = 0;
  std::uint8_t rank = 0;
  base::Time since;
  base::Time created_at;
  Index item = 0;
  std::uint32_t bytes_per_call = 0;  // No part of the order.

  bool operator<(const Candidate& other) const {
    return std::tie(owner, rank, since, created_at, item) <
           std::tie(other.owner, other.rank, other.since, other.created_at, other.item);
  }
};

// Offers `take` the next candidate of whichever owner has the greatest `weight(owner)`, until it
// returns false. Taking is expected to lower that owner's weight. `candidates` must be sorted.
template <typename Weight, typename Take>
void InFairOrder(std::span<const Candidate> candidates, const Weight& weight, const Take& take) {
  struct Turn {
    std::uint64_t weight;
    base::Time since;
    std::size_t next;
  };
  const auto later = [](const Turn& a, const Turn& b) {
    return std::tie(a.weight, b.since, b.next) < std::tie(b.weight, a.since, a.next);
  };
  const auto turn_of = [&](std::size_t i) {
    return Turn{weight(candidates[i].owner), candidates[i].since, i};
  };
  const auto starts_owner = [&](std::size_t i) {
    return i == 0 || candidates[i].owner != candidates[i - 1].owner;
  };
  std::priority_queue<Turn, std::vector<Turn>, decltype(later)> turns(later);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (starts_owner(i)) turns.push(turn_of(i));
  }
  while (!turns.empty() && take(candidates[turns.top().next])) {
    const std::size_t next = turns.top().next + 1;
    turns.pop();
    if (next < candidates.size() && !starts_owner(next)) turns.push(turn_of(next));
  }
}

}  // namespace guard
