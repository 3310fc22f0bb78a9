#include "guard/rules/replies.h"

#include <algorithm>
#include <numeric>

namespace guard {

Replies::Replies(const Observation& observation, bool known_items_only)
    : runtime_(observation.runtime), sizes_{runtime_.containers.bytes, runtime_.sandboxes.bytes} {
  ForEachList(runtime_, [&](ListKind list, const auto& items) {
    Ranking& ranking = rankings_[list];
    ranking.batch = ItemsPerReply(observation, list);
    if (ranking.batch == SIZE_MAX) {
      if (!known_items_only) return;
      sizes_[list] = 0;
      for (const auto& item : items) sizes_[list] += item.bytes;
      return;
    }
    ranking.heaviest_first.resize(items.size());
    std::iota(ranking.heaviest_first.begin(), ranking.heaviest_first.end(), 0);
    std::ranges::sort(ranking.heaviest_first, std::greater(),
                      [&](Index i) { return items[i].bytes; });
    ranking.rank_of.resize(items.size());
    for (Index rank = 0; rank < items.size(); ++rank)
      ranking.rank_of[ranking.heaviest_first[rank]] = rank;
    ranking.gone.resize(items.size());
    sizes_[list] = 0;
    Refill(list);
  });
}

// Moves the end until the batch is just full, or holds all that is left.
void Replies::Refill(ListKind list) {
  Ranking& ranking = rankings_[list];
  for (; ranking.held < ranking.batch && ranking.end < ranking.gone.size(); ++ranking.end) {
    if (ranking.gone[ranking.end]) continue;
    sizes_[list] += ItemAt(runtime_, list, ranking.heaviest_first[ranking.end]).bytes;
    ++ranking.held;
  }
  while (ranking.held > ranking.batch) {
    if (ranking.gone[--ranking.end]) continue;
    sizes_[list] -= ItemAt(runtime_, list, ranking.heaviest_first[ranking.end]).bytes;
    --ranking.held;
  }
}

void Replies::Remove(ListKind list, Index item) {
  Ranking& ranking = rankings_[list];
  const bool ranked = ranking.batch != SIZE_MAX;
  if (ranked) ranking.gone[ranking.rank_of[item]] = true;
  if (ranked && ranking.rank_of[item] >= ranking.end) return;
  sizes_[list] -= std::min<std::uint64_t>(sizes_[list], ItemAt(runtime_, list, item).bytes);
  if (!ranked) return;
  --ranking.held;
  Refill(list);
}

void Replies::Restore(ListKind list, Index item) {
  Ranking& ranking = rankings_[list];
  const bool ranked = ranking.batch != SIZE_MAX;
  if (ranked) ranking.gone[ranking.rank_of[item]] = false;
  if (ranked && ranking.rank_of[item] >= ranking.end) return;
  sizes_[list] += ItemAt(runtime_, list, item).bytes;
  if (!ranked) return;
  ++ranking.held;
  Refill(list);
}

bool Replies::Light(ListKind list, Index item) const {
  const std::size_t batch = rankings_[list].batch;
  return batch != SIZE_MAX && 2 * batch * ItemAt(runtime_, list, item).bytes < sizes_[list];
}

}  // namespace guard
