// Counts and rankings of items.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "guard/plan/plan.h"

namespace guard {

struct Tally {
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;

  void Add(std::uint64_t item_bytes) {
    ++items;
    bytes += item_bytes;
  }
};

template <typename Item>
Tally InState(const cri::List<Item>& list, decltype(Item::state) state) {
  Tally tally;
  for (const Item& item : list.items) {
    if (item.state == state) tally.Add(item.bytes);
  }
  return tally;
}

// Both lists' items, by the name of their verdict's reason.
std::map<std::string_view, Tally> ByReason(const Plan& plan);

// "held back 12 items (3.0 MiB) of stopped pods ...", or empty.
std::string HeldBack(const Plan& plan);

// At most `count` pods or namespaces, heaviest first, and by name among equals.
template <typename Holder, typename Weight>
std::vector<const Holder*> Heaviest(const std::vector<Holder>& owners, std::size_t count,
                                    const Weight& weight) {
  std::vector<const Holder*> ranked;
  ranked.reserve(owners.size());
  for (const Holder& owner : owners) {
    if (weight(owner.bytes) > 0) ranked.push_back(&owner);
  }
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count),
                            [&](const Holder* a, const Holder* b) {
                              return std::pair(weight(b->bytes), a->name) <
                                     std::pair(weight(a->bytes), b->name);
                            });
  ranked.resize(count);
  return ranked;
}

}  // namespace guard
