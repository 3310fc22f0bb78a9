#include "guard/plan/stuck.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

namespace guard {

std::string Gist(std::string_view message) {
  std::string gist;
  for (const absl::string_view word :
       absl::StrSplit(absl::string_view(message.data(), message.size()), ' ')) {
    if (word.find_first_of("0123456789\"_/") == absl::string_view::npos)
      gist.append(word.data(), word.size()) += ' ';
  }
  return gist;
}

const Retry* HeldBy(const Analysis& node, const Retries& retries, ListKind list, Index item,
                    bool also_expired) {
  if (retries.by_id.empty()) return nullptr;
  const Groups& before =
      list == ListKind::kContainers ? node.verdicts.earlier_runs : node.index.containers_of_sandbox;
  for (const Index i : before[item]) {
    if (const Retry* retry = HeldBy(node, retries, ListKind::kContainers, i, also_expired))
      return retry;
  }
  const auto own = retries.by_id.find(ItemAt(node.seen.runtime, list, item).id);
  return own != retries.by_id.end() && (own->second.waiting || also_expired) ? &own->second
                                                                             : nullptr;
}

std::vector<Stuck> FindStuck(const Analysis& node, const Retries& retries, bool wanted) {
  constexpr std::size_t kMostCauses = 5;
  std::map<std::string, Stuck> by_gist;
  ForEachList(node.seen.runtime, [&](ListKind list, const auto& items) {
    for (Index i = 0; i < items.size() && !retries.by_id.empty(); ++i) {
      const Retry* retry = HeldBy(node, retries, list, i, wanted);
      if (retry == nullptr || !Removable(node.verdicts[list][i].reason)) continue;
      Stuck& group = by_gist.try_emplace(Gist(retry->cause), Stuck{retry->cause}).first->second;
      ++group.items[list];
      group.bytes[list] += items[i].bytes;
    }
  });
  std::vector<Stuck> groups;
  groups.reserve(by_gist.size());
  for (auto& [gist, group] : by_gist) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Stuck& each) { return Total(each.bytes); });
  for (; groups.size() > kMostCauses; groups.pop_back()) {
    Stuck& rest = groups[kMostCauses - 1];
    rest.cause = "several other errors";
    for (const ListKind list : kLists) {
      rest.items[list] += groups.back().items[list];
      rest.bytes[list] += groups.back().bytes[list];
    }
  }
  return groups;
}

}  // namespace guard
