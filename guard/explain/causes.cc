#include "guard/explain/causes.h"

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

  [[nodiscard]] std::string_view name() const { return std::get<2>(key); }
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

std::string_view NameOf(const Share& share) {
  return HasLastingName(share.owner_kind) ? share.owner_name : StablePart(share.owner_name);
}

// Sorts a share among those of its namespace, kind and list, and there by its name.
struct Sorted {
  std::size_t family;
  std::size_t name;
  const Share* share;

  bool operator<(const Sorted& other) const {
    return std::pair(family, name) < std::pair(other.family, other.name);
  }
};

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

template <typename Visit>
void ForEachName(std::span<const Sorted> family, const Visit& visit) {
  while (!family.empty()) {
    const Share& first = *family.front().share;
    Group group{.key = {first.pod_namespace, first.owner_kind, NameOf(first), first.list},
                .first_name = first.owner_name};
    std::size_t count = 0;
    for (; count < family.size() && family[count].name == family.front().name; ++count)
      AddShare(*family[count].share, group);
    visit(group, family.first(count));
    family = family.subspan(count);
  }
}

// No rule knows every generated name. So the light ones count with the heaviest group, if they
// start as its names do. If many are left, they count together, by the start that they share.
template <typename Visit>
void ForEachGroup(std::span<const Sorted> family, const Visit& visit) {
  constexpr std::size_t kMany = 10;
  if (StandsAlone(family.front().share->owner_kind))
    return ForEachName(family, [&](const Group& each, auto /*members*/) { visit(each); });
  Group heaviest;
  std::uint64_t whole = 0;
  ForEachName(family, [&](const Group& each, auto /*members*/) {
    whole += each.bytes;
    if (std::pair(each.bytes, heaviest.name()) > std::pair(heaviest.bytes, each.name()))
      heaviest = each;
  });
  const auto light = [&](const Group& each) { return each.bytes * kMany < whole; };
  const bool leads = heaviest.several_owners && !light(heaviest);
  const std::string start = std::string(heaviest.name()) + "-";
  const auto joins = [&](const Group& each) {
    return leads && light(each) && each.name().starts_with(start);
  };
  Group rest;
  std::size_t left = 0;
  ForEachName(family, [&](const Group& each, auto /*members*/) {
    if (!light(each) || joins(each)) return;
    if (left++ == 0) rest = {.key = each.key, .first_name = each.first_name};
    std::string_view& shared = std::get<2>(rest.key);
    shared = {shared.begin(), std::ranges::mismatch(shared, each.name()).in1};
    shared = shared.substr(0, shared.find_last_not_of("0123456789-.") + 1);
  });
  ForEachName(family, [&](const Group& each, std::span<const Sorted> members) {
    Group* into = joins(each) ? &heaviest : light(each) && left >= kMany ? &rest : nullptr;
    if (into != nullptr) {
      for (const Sorted& member : members) AddShare(*member.share, *into);
    } else if (!leads || each.key != heaviest.key) {
      visit(each);
    }
  });
  if (leads) visit(heaviest);
  if (rest.heaviest != nullptr) visit(rest);
}

Cause CauseOf(const Group& group) {
  const Share& top = *group.heaviest;
  const std::string_view part = group.name();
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
  const base::TextHash hash;
  std::vector<Sorted> sorted;
  sorted.reserve(shares.size());
  Sizes whole;
  for (const Share* each : shares) {
    sorted.push_back({absl::HashOf(hash(each->pod_namespace), hash(each->owner_kind), each->list),
                      hash(NameOf(*each)), each});
    whole[each->list] += each->bytes;
  }
  std::stable_sort(sorted.begin(), sorted.end());
  const auto heavier = [](const Group& a, const Group& b) {
    return std::tie(b.bytes, a.key) < std::tie(a.bytes, b.key);
  };
  std::vector<Group> top;
  std::optional<Group> first;
  for (auto begin = sorted.begin(), end = begin; begin != sorted.end(); begin = end) {
    end = std::find_if(begin, sorted.end(),
                       [&](const Sorted& each) { return each.family != begin->family; });
    ForEachGroup({begin, end}, [&](const Group& group) {
      if (group.heaviest->list == Fuller(whole) && (!first || heavier(group, *first)))
        first = group;
      top.insert(std::ranges::upper_bound(top, group, heavier), group);
      if (top.size() > most) top.pop_back();
    });
  }
  std::vector<Cause> causes;
  if (first) causes.push_back(CauseOf(*first));
  for (const Group& group : top) {
    if (causes.size() < most && (!first || group.heaviest != first->heaviest))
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
