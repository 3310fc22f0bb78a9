// The order in which tenants pay: one tenant's flood must not cost the others their history.
#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <span>
#include <vector>

#include "base/clock.h"
#include "guard/plan/pod_index.h"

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
    if (owner != other.owner) return owner < other.owner;
    if (rank != other.rank) return rank < other.rank;
    if (since != other.since) return since < other.since;
    return created_at != other.created_at ? created_at < other.created_at : item < other.item;
  }
};

// Offers `take(candidate, soon)` the next candidate of whichever owner has the greatest
// `weight(owner)`, until it returns false. Taking is expected to lower that owner's weight. `soon`
// is likely to be offered a little later. `candidates` are sorted.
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
  // Each owner's first turn is in a sorted list: a heap of 200,000 would miss the cache at each
  // step.
  std::vector<Turn> first;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (i == 0 || candidates[i].owner != candidates[i - 1].owner) first.push_back(turn_of(i));
  }
  std::ranges::sort(first, later);
  std::priority_queue<Turn, std::vector<Turn>, decltype(later)> further(later);
  while (!first.empty() || !further.empty()) {
    const bool is_first = further.empty() || (!first.empty() && later(further.top(), first.back()));
    const std::size_t i = is_first ? first.back().next : further.top().next;
    is_first ? first.pop_back() : further.pop();
    constexpr std::size_t kAhead = 8;
    std::size_t soon = std::min(i + kAhead, candidates.size() - 1);
    if (is_first && first.size() > 2 * kAhead) {
      __builtin_prefetch(&candidates[first[first.size() - 2 * kAhead].next]);
      soon = first[first.size() - kAhead].next;
    }
    if (!take(candidates[i], candidates[soon])) return;
    if (i + 1 < candidates.size() && candidates[i + 1].owner == candidates[i].owner)
      further.push(turn_of(i + 1));
  }
}

}  // namespace guard
