// The largest reply that the kubelet could get for each list, as items are taken out of it.
#pragma once

#include <vector>

#include "guard/rules/pod_index.h"

namespace guard {

class Replies {
 public:
  // With `known_items_only`, bytes of a list that no item accounts for are left out.
  explicit Replies(const Observation& observation, bool known_items_only = false);

  // Each item goes once, and only one that has gone comes back.
  void Remove(ListKind list, Index item);
  void Restore(ListKind list, Index item);

  [[nodiscard]] const Sizes& sizes() const { return sizes_; }
  // It is so light that its going would hardly shrink the largest batch.
  [[nodiscard]] bool Light(ListKind list, Index item) const;

 private:
  // For a list that comes in batches. The largest holds the items before `end` that have not gone.
  struct Ranking {
    std::size_t batch = SIZE_MAX;
    std::vector<Index> heaviest_first;
    std::vector<Index> rank_of;
    std::vector<bool> gone;  // By rank.
    std::size_t end = 0;
    std::size_t held = 0;
  };

  void Refill(ListKind list);

  const cri::Snapshot& runtime_;
  Sizes sizes_;
  PerList<Ranking> rankings_;
};

}  // namespace guard
