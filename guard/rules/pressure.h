// The two lists' sizes against the limit.
#pragma once

#include "guard/node/observation.h"
#include "guard/rules/policy.h"

namespace guard {

enum class Level : std::uint8_t { kOk, kHigh, kOver };
std::string_view Name(Level level);

struct Watermarks {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::uint64_t critical = 0;  // From here on, nothing is spared. Never below `high`.
  std::uint64_t limit = 0;
};

Watermarks WatermarksFor(std::uint64_t limit_bytes, const Policy& policy);
Level LevelOf(std::uint64_t bytes, const Watermarks& marks);
Level LevelOf(const Sizes& sizes, const Watermarks& marks);

// A list without its items.
struct Measure {
  std::uint64_t bytes = 0;
  std::uint64_t items = 0;
  bool complete = true;
  // What counts against the limit: the whole list, or for a streaming kubelet its largest batch.
  std::uint64_t reply_bytes = 0;
};

PerList<Measure> MeasuresOf(const Observation& observation);
// Of the replies.
Sizes SizesOf(const PerList<Measure>& measures);
// Of both lists, whole.
std::uint64_t TotalBytes(const PerList<Measure>& measures);

// A reply to the kubelet can be over the limit.
bool Blind(const Observation& observation);

// How many items of that list one reply to the kubelet holds; SIZE_MAX if all of them.
std::size_t ItemsPerReply(const Observation& observation, ListKind list);

// The creation time of the item that took a list over the limit. The newest item would not do: a
// kubelet goes on starting new pods for the first three minutes of its blindness.
base::Time OverflowTime(const Observation& observation, bool of_whole_lists);

}  // namespace guard
