// Puts together, from filtered calls and status calls, a list that no single reply can carry.
#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "cri/runtime.h"

namespace cri {

// The list, split by state: a state is a filter that every runtime has, and the states add up to
// the whole. A part that was refused too has only its size.
template <typename Item>
using Parts = std::map<decltype(Item::state), List<Item>>;

template <typename Item>
absl::StatusOr<Parts<Item>> ReadParts(Runtime& runtime);

// What `parts` hold, and no more.
template <typename Item>
List<Item> JoinParts(const Parts<Item>& parts);

// Finds the items of the refused parts: by label where that covers many at a call, else by
// walking id prefixes. `sandboxes` suggest filters and place the containers that a walk finds.
template <typename Item>
absl::StatusOr<List<Item>> Gather(Runtime& runtime, const Parts<Item>& parts,
                                  std::span<const Sandbox> sandboxes);

}  // namespace cri
