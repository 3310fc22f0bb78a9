// Removable items that will not go, grouped by cause.
#pragma once

#include "guard/rules/analysis.h"

namespace guard {

struct Stuck {
  std::string cause;  // As it was given for one of them.
  Sizes items;
  Sizes bytes;
};

// The same for errors that differ only in ids, names and counts.
std::string Gist(std::string_view message);

// The heaviest cause first. While removals are `wanted`, an item is stuck until it goes. Otherwise
// it may never be tried again, so it is stuck only until its back-off ends.
std::vector<Stuck> FindStuck(const Analysis& node, const Retries& retries, bool wanted);

// The back-off that holds the item: its own, or that of a container which must go before it.
const Retry* HeldBy(const Analysis& node, const Retries& retries, ListKind list, Index item,
                    bool also_expired = false);

}  // namespace guard
