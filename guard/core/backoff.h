// Items that failed to go, and when each may be tried again.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/time.h"

namespace guard {

class Backoff {
 public:
  using Moment = base::Steady::time_point;

  void Failed(const std::string& id, Moment now) {
    Entry& entry = entries_[id];
    entry.rest = std::clamp<base::Duration>(2 * entry.rest, kShortest, kLongest);
    entry.until = now + entry.rest;
  }

  // Also forgets those that have long been due: they have gone.
  std::vector<std::string> Resting(Moment now) {
    std::erase_if(entries_, [&](const auto& each) { return each.second.until + kLongest < now; });
    std::vector<std::string> ids;
    for (const auto& [id, entry] : entries_) {
      if (entry.until > now) ids.push_back(id);
    }
    return ids;
  }

 private:
  static constexpr std::chrono::seconds kShortest{10};
  static constexpr std::chrono::minutes kLongest{10};

  struct Entry {
    base::Duration rest{};
    Moment until;
  };
  std::map<std::string, Entry> entries_;
};

}  // namespace guard
