#include "cri/reader.h"

#include "cri/gather.h"

namespace cri {
namespace {

// After gathering, rest this many times as long before gathering again.
constexpr int kRestFactor = 9;
// A gathering this short is no burden, so it earns no rest.
constexpr std::chrono::seconds kCheapGathering{1};

// Fills the refused parts from `known`. Complete if their bytes add up.
template <typename Item>
List<Item> Recall(Parts<Item> parts, const List<Item>& known) {
  for (auto& [state, part] : parts) {
    if (part.complete) continue;
    std::uint64_t bytes = 0;
    for (const Item& item : known.items) {
      if (item.state != state) continue;
      part.items.push_back(item);
      bytes += item.bytes;
    }
    part.complete = known.complete && bytes == part.bytes;
  }
  return JoinParts<Item>(parts);
}

}  // namespace

absl::StatusOr<Snapshot> Reader::Read() {
  Snapshot snapshot;
  ASSIGN_OR_RETURN(snapshot.sandboxes, ReadList(sandboxes_, {}));
  ASSIGN_OR_RETURN(snapshot.containers, ReadList(containers_, snapshot.sandboxes.items));
  return snapshot;
}

void Reader::Forget(const std::unordered_set<std::string_view>& ids) {
  const auto forget = [&](auto& memory) {
    if (!memory) return;
    const auto removed = [&](const auto& item) { return ids.contains(item.id); };
    // A node where something could be removed is not stuck.
    if (std::erase_if(memory->list.items, removed) > 0) memory->rest_until = {};
  };
  forget(containers_);
  forget(sandboxes_);
}

template <typename Item>
absl::StatusOr<List<Item>> Reader::ReadList(std::optional<Memory<Item>>& memory,
                                            std::span<const Sandbox> sandboxes) {
  ASSIGN_OR_RETURN(List<Item> plain, runtime_.Select(Query<Item>{}));
  if (plain.runtime_limit || plain.bytes > runtime_limit_) runtime_limit_ = plain.runtime_limit;
  if (plain.complete) {
    memory.reset();
    return plain;
  }
  absl::StatusOr<List<Item>> pieces = ReadOversize(plain.bytes, memory, sandboxes);
  // A runtime that offers no route to the items has still told us their size.
  if (!pieces.ok()) return IsOutage(pieces.status()) ? pieces : plain;
  List<Item> list = *std::move(pieces);
  list.duration = plain.duration;
  if (list.bytes == 0) list.bytes = plain.bytes;
  return list;
}

template <typename Item>
absl::StatusOr<List<Item>> Reader::ReadOversize(std::uint64_t bytes,
                                                std::optional<Memory<Item>>& memory,
                                                std::span<const Sandbox> sandboxes) {
  // The runtime's limit applies to the compressed reply. gRPC inflates it before it checks ours.
  if (bytes <= max_reply_bytes_) {
    absl::StatusOr<List<Item>> zipped = runtime_.Select(Query<Item>{.gzip = true});
    if (zipped.ok() && zipped->complete) return zipped;
  }
  ASSIGN_OR_RETURN(const Parts<Item> parts, ReadParts<Item>(runtime_));
  const auto start = base::Steady::now();
  List<Item> list = memory ? Recall(parts, memory->list) : JoinParts<Item>(parts);
  if (list.complete || (memory && start < memory->rest_until)) return list;
  ASSIGN_OR_RETURN(list, Gather<Item>(runtime_, parts, sandboxes));
  const base::Duration cost = base::Steady::now() - start;
  memory = {list, cost < kCheapGathering ? start : start + (1 + kRestFactor) * cost};
  return list;
}

}  // namespace cri
