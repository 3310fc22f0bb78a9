#include "guard/explain/causes.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "guard/explain/workload.h"

namespace guard {
namespace {

// The namespace, the owner's kind, its name or the start of that, and the list.
using GroupKey = std::tuple<std::string_view, std::string_view, std::string_view, ListKind>;

struct Group {
  GroupKey key;
  std::string_view first_name;  // The key's name is a view of this.
  const Share* heaviest = nullptr;
  bool several_owners = false;
  std::uint64_t bytes = 0;
  std::uint64_t recent_bytes = 0;
  std::uint64_t pods = 0;
  std::uint64_t items = 0;
  std::array<std::uint64_t, 5> by_pile{};
};

Cause::Pile PileOf(const Share& share) {
  using enum Cause::Pile;
  // A few of either are part of any pod's life.
  constexpr std::uint32_t kFew = 3;
  if (share.life == Share::Life::kDeleted) return kDeletedPods;
  if (share.life != Share::Life::kLive) return kFinishedPods;
  if (share.never_started > kFew && 2 * share.never_started >= share.items) return kNeverStarted;
  return share.earlier_runs > kFew && 2 * share.earlier_runs >= share.items ? kRestarts : kLivePods;
}

GroupKey KeyOf(const Share& share, std::string_view name) {
  return {share.pod_namespace, share.owner_kind, name, share.list};
}

std::size_t HashOf(const GroupKey& key) {
  const auto [pod_namespace, kind, name, list] = key;
  return absl::HashOf(base::TextHash()(pod_namespace), base::TextHash()(kind),
                      base::TextHash()(name), list);
}

// For each share, the name by which it counts.
std::vector<std::string_view> GroupNames(std::span<const Share* const> shares) {
  const auto without_tail = [](std::string_view name) {
    const bool has_tail =
        name.size() > kRandomTail + 1 && name[name.size() - kRandomTail - 1] == '-';
    return has_tail ? StablePart(name.substr(0, name.size() - kRandomTail - 1)) : "";
  };
  std::vector<std::string_view> names;
  names.reserve(shares.size());
  absl::flat_hash_set<std::size_t> with_random_tail;
  for (const Share* share : shares) {
    const std::string_view name = share->owner_name;
    names.push_back(HasLastingName(share->owner_kind) ? name : StablePart(name));
    if (names.back() == without_tail(name))
      with_random_tail.insert(HashOf(KeyOf(*share, names.back())));
  }
  // One such tail in fourteen has no digit, and only the names beside it show that it is no word.
  for (std::size_t i = 0; i < shares.size() && !with_random_tail.empty(); ++i) {
    const std::string_view head = without_tail(names[i]);
    if (!head.empty() && with_random_tail.contains(HashOf(KeyOf(*shares[i], head))))
      names[i] = head;
  }
  return names;
}

void AddShare(const Share& share, Group& group) {
  if (group.heaviest != nullptr && group.heaviest->owner_name != share.owner_name)
    group.several_owners = true;
  if (group.heaviest == nullptr || share.bytes > group.heaviest->bytes) group.heaviest = &share;
  group.bytes += share.bytes;
  group.recent_bytes += share.recent_bytes;
  group.items += share.items;
  ++group.pods;
  group.by_pile.at(static_cast<std::size_t>(PileOf(share))) += share.bytes;
}

Cause CauseOf(const Group& group) {
  const Share& top = *group.heaviest;
  const std::string_view part = std::get<2>(group.key);
  const bool by_prefix =
      group.several_owners || (top.owner_kind.empty() && !part.empty() && part != top.pod);
  return {.pod_namespace = std::string(top.pod_namespace),
          .owner_kind = std::string(top.owner_kind),
          .owner_name = std::string(by_prefix ? part : top.owner_name),
          .pattern = by_prefix ? NamePattern(group.first_name, part) : "",
          .list = top.list,
          .bytes = group.bytes,
          .recent_bytes = group.recent_bytes,
          .pods = group.pods,
          .items = group.items,
          .pile = static_cast<Cause::Pile>(std::ranges::max_element(group.by_pile) -
                                           group.by_pile.begin()),
          .pod = std::string(top.pod),
          .pod_bytes = top.bytes,
          .pod_items = top.items,
          .field = FieldName(top.heaviest, top.list),
          .field_bytes = top.heaviest.bytes};
}

Share::Life LifeOf(const Observation& observation, const Pod& pod) {
  using enum Share::Life;
  if (pod.api != nullptr) return pod.api->finished() ? kFinished : kLive;
  if (pod.from_api && observation.api.WhyUntrusted(observation.machine.boot_id).empty())
    return kDeleted;
  return pod.stopped() ? kStopped : kLive;
}

template <typename Item>
void AddItems(const std::vector<Item>& items, std::span<const Index> of_pod, base::Time now,
              Share& share) {
  for (const Index i : of_pod) {
    const Item& item = items[i];
    ++share.items;
    share.bytes += item.bytes;
    if (item.created_at > now - kRecent) share.recent_bytes += item.bytes;
    if (item.heaviest.bytes > share.heaviest.bytes) share.heaviest = item.heaviest;
    if (item.attempt > 0) ++share.earlier_runs;
    if constexpr (std::is_same_v<Item, cri::Container>) {
      if (item.state == cri::ContainerState::kCreated) ++share.never_started;
    }
  }
  const std::string_view key = share.heaviest.key;
  share.heaviest.bytes = 0;
  for (const Index i : of_pod) {
    if (items[i].heaviest.key == key) share.heaviest.bytes += items[i].heaviest.bytes;
  }
}

}  // namespace

std::string FieldName(const cri::HeavyEntry& entry, ListKind list) {
  if (entry.bytes == 0) return "";
  if (list == ListKind::kContainers && !entry.label) {
    if (entry.key == kPreStopKey) return "lifecycle.preStop";
    if (entry.key == kPortsKey) return "ports";
    if (entry.key == kMessagePathKey) return "terminationMessagePath";
  }
  return (entry.label ? "label " : "annotation ") + std::string(entry.key);
}

// By sorting, since a map of 150,000 Jobs would take more memory than their pods.
std::vector<Cause> FindCauses(std::span<const Share* const> shares, std::size_t most) {
  const std::vector<std::string_view> names = GroupNames(shares);
  const auto key_of = [&](std::size_t i) { return KeyOf(*shares[i], names[i]); };
  std::vector<std::pair<std::size_t, std::size_t>> by_hash;
  by_hash.reserve(shares.size());
  Sizes whole;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    by_hash.emplace_back(HashOf(key_of(i)), i);
    whole[shares[i]->list] += shares[i]->bytes;
  }
  std::ranges::sort(by_hash);
  const auto heavier = [](const Group& a, const Group& b) {
    return std::tie(b.bytes, a.key) < std::tie(a.bytes, b.key);
  };
  std::vector<Group> top;
  std::optional<Group> first;
  for (auto next = by_hash.begin(); next != by_hash.end();) {
    Group group{.key = key_of(next->second), .first_name = shares[next->second]->owner_name};
    for (; next != by_hash.end() && key_of(next->second) == group.key; ++next)
      AddShare(*shares[next->second], group);
    if (group.heaviest->list == Fuller(whole) && (!first || heavier(group, *first))) first = group;
    top.insert(std::ranges::upper_bound(top, group, heavier), group);
    if (top.size() > most) top.pop_back();
  }
  std::vector<Cause> causes;
  if (first) causes.push_back(CauseOf(*first));
  for (const Group& group : top) {
    if (causes.size() < most && (!first || group.key != first->key))
      causes.push_back(CauseOf(group));
  }
  return causes;
}

std::vector<Cause> FindCauses(const Observation& observation, const PodIndex& index,
                              std::size_t most) {
  std::vector<Share> shares;
  ForEachList(observation.runtime, [&](ListKind list, const auto& items) {
    for (Index i = 0; i < index.pods.size(); ++i) {
      const Pod& pod = index.pods[i];
      if (pod.bytes[list] == 0) continue;
      Share& share =
          shares.emplace_back(Share{.pod_namespace = index.namespaces[pod.pod_namespace].name,
                                    .pod = pod.name,
                                    .owner_name = pod.name,
                                    .list = list,
                                    .life = LifeOf(observation, pod)});
      if (pod.api != nullptr) share.owner_kind = "Pod";
      if (pod.api != nullptr && !pod.api->owner.kind.empty()) {
        share.owner_kind = pod.api->owner.kind;
        share.owner_name = pod.api->owner.name;
      }
      for (const Index sandbox : index.of_pod.sandboxes[i]) {
        const auto& labelled = observation.runtime.sandboxes.items[sandbox].workload;
        if (pod.api != nullptr || labelled.name.empty()) continue;
        share.owner_kind = labelled.kind();
        share.owner_name = labelled.name;
      }
      AddItems(items, index.of_pod[list][i], observation.machine.now, share);
    }
  });
  std::vector<const Share*> all;
  all.reserve(shares.size());
  for (const Share& share : shares) all.push_back(&share);
  return FindCauses(all, most);
}

}  // namespace guard
