// Enumerates items through the status calls, which accept an id prefix and say when it is
// ambiguous. It is the last resort: about five calls an item, and containerd logs every miss.
#pragma once

#include <string>
#include <vector>

#include "base/threads.h"
#include "cri/runtime.h"

namespace cri {

template <typename Item>
class Walk {
 public:
  explicit Walk(Runtime& runtime) : runtime_(runtime) { Branch(""); }

  [[nodiscard]] bool done() const { return pending_.empty(); }
  // Every item that existed from start to end was found.
  [[nodiscard]] bool exhaustive() const { return done() && !gaps_ && found_any_; }

  // Probes some more prefixes, deepest first, so that items turn up from the start.
  absl::StatusOr<std::vector<Found<Item>>> Next() {
    const std::size_t count = std::min(pending_.size(), batch_);
    batch_ = std::min(batch_ + kDigits.size(), kLargestBatch);
    const std::vector<std::string> prefixes(pending_.end() - static_cast<std::ptrdiff_t>(count),
                                            pending_.end());
    pending_.resize(pending_.size() - count);
    std::vector<absl::StatusOr<Found<Item>>> answers(count);
    std::atomic<bool> outage = false;
    base::ParallelFor(count, kWidth, [&](std::size_t i) {
      if (outage || slow_ > kMostSlowCalls) return;
      answers[i] = Probe(prefixes[i]);
      if (IsOutage(runtime_, answers[i].status())) outage = true;
    });
    if (outage)
      return std::ranges::find_if_not(answers, &absl::StatusOr<Found<Item>>::ok)->status();
    std::vector<Found<Item>> found;
    for (std::size_t i = 0; i < count; ++i) {
      if (!answers[i].ok()) {
        gaps_ = true;
      } else if (answers[i]->match == Match::kMany) {
        Branch(prefixes[i]);
      } else if (answers[i]->match == Match::kOne) {
        found_any_ = true;
        found.push_back(*std::move(answers[i]));
      }
    }
    return found;
  }

 private:
  static constexpr std::string_view kDigits = "0123456789abcdef";
  static constexpr std::size_t kIdLength = 64;
  static constexpr std::size_t kWidth = 4;
  static constexpr std::size_t kLargestBatch = 1024;
  // Five calls an item would by then have found more than a node can hold.
  static constexpr std::size_t kMostBranches = 200'000;
  // A status takes under a millisecond, and the list call that can stand in for it about twenty.
  static constexpr std::chrono::milliseconds kQuickStatus{100};
  // Each costs a whole timeout.
  static constexpr std::size_t kMostSlowCalls = 8;

  absl::StatusOr<Found<Item>> Status(const std::string& prefix, Within within) {
    if constexpr (std::is_same_v<Item, Container>) {
      return runtime_.FindContainer(prefix, within);
    } else {
      return runtime_.FindSandbox(prefix, within);
    }
  }

  // A status fails or hangs where containerd cannot read a sandbox's network, or a container's
  // files. The list still has the item.
  absl::StatusOr<Found<Item>> Probe(const std::string& prefix) {
    absl::StatusOr<Found<Item>> found = Status(prefix, kQuickStatus);
    if (found.ok()) return found;
    ASSIGN_OR_RETURN(const List<Item> listed,
                     runtime_.Select(Query<Item>{.id = prefix, .brief = true}));
    if (listed.items.size() == 1) {
      const auto arena = std::make_shared<Arena>();
      return Found<Item>{
          .match = Match::kOne, .item = CopyInto(*arena, listed.items[0]), .storage = arena};
    }
    // None or many, so it was no one item that held the call up.
    if (absl::IsDeadlineExceeded(found.status())) found = Status(prefix, std::nullopt);
    if (!absl::IsDeadlineExceeded(found.status())) return found;
    // The longer prefixes will tell.
    ++slow_;
    return Found<Item>{.match = Match::kMany};
  }

  void Branch(const std::string& prefix) {
    if (prefix.size() >= kIdLength || ++branches_ > kMostBranches) {
      gaps_ = true;
      pending_.clear();
      return;
    }
    for (const char digit : kDigits) pending_.push_back(prefix + digit);
  }

  Runtime& runtime_;
  std::vector<std::string> pending_;
  std::size_t batch_ = kDigits.size();
  std::size_t branches_ = 0;
  std::atomic<std::size_t> slow_ = 0;
  bool gaps_ = false;
  bool found_any_ = false;
};

}  // namespace cri
