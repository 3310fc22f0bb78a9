#include "guard/rules/pressure.h"

#include <algorithm>
#include <numeric>
#include <queue>

namespace guard {

std::string_view Name(Level level) {
  constexpr std::array<std::string_view, 3> kNames{"ok", "high", "over"};
  return kNames.at(static_cast<std::size_t>(level));
}

Watermarks WatermarksFor(std::uint64_t limit_bytes, const Policy& policy) {
  return {
      .low = limit_bytes * policy.low_percent / 100,
      .high = (limit_bytes * policy.high_percent + 99) / 100,
      .critical = (limit_bytes * std::max(policy.critical_percent, policy.high_percent) + 99) / 100,
      .limit = limit_bytes};
}

Level LevelOf(std::uint64_t bytes, const Watermarks& marks) {
  // A message of exactly the limit still passes.
  if (bytes > marks.limit) return Level::kOver;
  return bytes >= marks.high ? Level::kHigh : Level::kOk;
}

Level LevelOf(const Sizes& sizes, const Watermarks& marks) {
  return LevelOf(std::max(sizes.containers, sizes.sandboxes), marks);
}

std::size_t ItemsPerReply(const Observation& observation, ListKind list) {
  const auto of = [&](const auto& read) -> std::size_t {
    const bool cut = observation.kubelet_lists == KubeletLists::kStreaming && read.complete &&
                     read.batches && read.batches->items > 0;
    return cut && read.batches->items < read.items.size() ? read.batches->items : SIZE_MAX;
  };
  const cri::Snapshot& runtime = observation.runtime;
  return list == ListKind::kContainers ? of(runtime.containers) : of(runtime.sandboxes);
}

PerList<Measure> MeasuresOf(const Observation& observation) {
  const auto measure = [&](ListKind kind, const auto& list) {
    Measure whole{list.bytes, list.items.size(), list.complete, list.bytes};
    const std::size_t batch = ItemsPerReply(observation, kind);
    if (batch == SIZE_MAX) return whole;
    // A runtime lists in any order, so the heaviest items can come together.
    std::vector<std::uint32_t> sizes;
    sizes.reserve(list.items.size());
    for (const auto& item : list.items) sizes.push_back(item.bytes);
    const auto end = sizes.begin() + static_cast<std::ptrdiff_t>(batch);
    std::ranges::nth_element(sizes, end, std::greater());
    whole.reply_bytes = std::accumulate(sizes.begin(), end, std::uint64_t{0});
    return whole;
  };
  return {measure(ListKind::kContainers, observation.runtime.containers),
          measure(ListKind::kSandboxes, observation.runtime.sandboxes)};
}

Sizes SizesOf(const PerList<Measure>& measures) {
  return {measures.containers.reply_bytes, measures.sandboxes.reply_bytes};
}

std::uint64_t TotalBytes(const PerList<Measure>& measures) {
  return measures.containers.bytes + measures.sandboxes.bytes;
}

bool Blind(const Observation& observation) {
  const Sizes sizes = SizesOf(MeasuresOf(observation));
  return std::max(sizes.containers, sizes.sandboxes) > observation.limit_bytes;
}

base::Time OverflowTime(const Observation& observation, bool of_whole_lists) {
  base::Time earliest = base::Time::max();
  const PerList<Measure> measures = MeasuresOf(observation);
  ForEachList(observation.runtime, [&](ListKind list, const auto& items) {
    if (measures[list].bytes <= observation.limit_bytes) return;
    std::vector<std::pair<base::Time, std::uint32_t>> by_age;
    by_age.reserve(items.size());
    for (const auto& item : items) by_age.emplace_back(item.created_at, item.bytes);
    base::Time passed;
    std::uint64_t bytes = 0;
    const std::size_t batch = of_whole_lists ? SIZE_MAX : ItemsPerReply(observation, list);
    std::ranges::sort(by_age);
    std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> heaviest;
    for (auto next = by_age.begin(); next != by_age.end() && bytes <= observation.limit_bytes;
         ++next) {
      passed = next->first;
      bytes += next->second;
      if (batch != SIZE_MAX) heaviest.push(next->second);
      if (heaviest.size() <= batch) continue;
      bytes -= heaviest.top();
      heaviest.pop();
    }
    // A list that was read only in part does not tell.
    if (bytes > observation.limit_bytes) earliest = std::min(earliest, passed);
  });
  return std::min(earliest, observation.machine.now);
}

}  // namespace guard
