#include "cri/gather.h"

#include <algorithm>
#include <array>
#include <protozero/varint.hpp>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "cri/walk.h"

namespace cri {
namespace {

// In the order that items pass through them, so that one which moves on meanwhile is still seen.
template <typename Item>
constexpr auto StatesInOrder() {
  if constexpr (std::is_same_v<Item, Container>) {
    return std::array{ContainerState::kCreated, ContainerState::kUnknown, ContainerState::kRunning,
                      ContainerState::kExited};
  } else {
    return std::array{SandboxState::kReady, SandboxState::kNotReady};
  }
}

// A list entry is a tag, a length and a body.
std::uint32_t Framed(std::uint32_t body) {
  return 1 + static_cast<std::uint32_t>(protozero::length_of_varint(body)) + body;
}
std::uint32_t Body(std::uint32_t framed) {
  std::uint32_t body = framed - 2;
  while (Framed(body) > framed) --body;
  return body;
}

// Distinct items, with their own copy of their strings: the replies can then be let go.
template <typename Item>
class Collection {
 public:
  using State = decltype(Item::state);

  explicit Collection(const Parts<Item>& parts) {
    list_.storage.push_back(arena_);
    for (const State state : StatesInOrder<Item>()) {
      for (const Item& item : parts.at(state).items) Add(item);
    }
  }

  // The first sighting stands: it is the livelier one.
  bool Add(const Item& item) {
    if (Has(item.id)) return false;
    ids_.insert(list_.items.emplace_back(CopyInto(*arena_, item)).id);
    bytes_[item.state] += item.bytes;
    return true;
  }
  [[nodiscard]] bool Has(std::string_view id) const { return ids_.contains(id); }
  [[nodiscard]] std::uint64_t Bytes(State state) { return bytes_[state]; }
  List<Item>& list() { return list_; }

 private:
  std::shared_ptr<Arena> arena_ = std::make_shared<Arena>();
  List<Item> list_;
  std::unordered_set<std::string_view> ids_;
  std::map<State, std::uint64_t> bytes_;
};

template <typename Item>
class Gatherer {
 public:
  using State = decltype(Item::state);
  static constexpr bool kContainers = std::is_same_v<Item, Container>;

  Gatherer(Runtime& runtime, const Parts<Item>& parts, std::span<const Sandbox> sandboxes)
      : runtime_(runtime), parts_(parts), sandboxes_(sandboxes), found_(parts) {
    for (const Sandbox& sandbox : sandboxes) {
      by_pod_.emplace(sandbox.pod_uid, &sandbox);
      ++in_namespace_[sandbox.pod_namespace];
    }
  }

  absl::StatusOr<List<Item>> Run() {
    Walk<Item> walk(runtime_);
    bool covered = false;
    for (int round = 0; !covered && !walk.done(); ++round) {
      ASSIGN_OR_RETURN(const std::vector<Found<Item>> batch, walk.Next());
      for (auto each = batch.begin(); each != batch.end(); ++each) {
        if (found_.Has(each->item.id)) continue;
        if constexpr (kContainers) RETURN_IF_ERROR(TryTwoNames({each, batch.end()}));
        if (!found_.Has(each->item.id)) RETURN_IF_ERROR(Take(each->item));
      }
      for (const State state : StatesInOrder<Item>()) {
        if (round == kRoundsBeforeStragglers) RETURN_IF_ERROR(SeekStragglers(state));
      }
      ASSIGN_OR_RETURN(covered, Confirmed());
    }
    found_.list().complete = covered || walk.exhaustive();
    return std::move(found_.list());
  }

 private:
  // A filtered call makes the runtime visit every item, which at 18,000 containers costs as much
  // as walking to twenty. Filters go on while they find more than that.
  static constexpr std::int64_t kFilterPrice = 32;
  static constexpr std::int64_t kStartingCredit = 48 * kFilterPrice;
  // By then the walk's samples have named every large group.
  static constexpr int kRoundsBeforeStragglers = 8;
  static constexpr int kMostDoubtful = 64;

  bool Covered(State state) {
    const List<Item>& part = parts_.at(state);
    return part.complete || found_.Bytes(state) == part.bytes;
  }

  // The bytes add up, and still do when the runtime is asked again.
  absl::StatusOr<bool> Confirmed() {
    const auto states = StatesInOrder<Item>();
    if (changed_ || !std::ranges::all_of(states, [&](State state) { return Covered(state); })) {
      return false;
    }
    for (const auto& [state, part] : parts_) {
      if (part.complete) continue;
      ASSIGN_OR_RETURN(const List<Item> again, runtime_.Select(Query<Item>{.state = state}));
      changed_ = changed_ || again.bytes != part.bytes;
    }
    return !changed_;
  }

  // Whether that call is worth making. If so, it is paid for.
  bool Admit(const Query<Item>& query) {
    if (credit_ < kFilterPrice || Covered(query.state.value_or(State{}))) return false;
    std::string key = fmt::format("{} {}", Name(query.state.value_or(State{})), query.sandbox_id);
    for (const auto& [label, value] : query.labels) {
      // CRI-O would match every item that lacks the label.
      if (value.empty()) return false;
      key += fmt::format(" {}={}", label, value);
    }
    if (!tried_.insert(key).second) return false;
    credit_ -= kFilterPrice;
    return true;
  }

  absl::Status Collect(const absl::StatusOr<List<Item>>& shard) {
    // A value that the runtime cannot take, such as invalid UTF-8, leaves the item to the walk.
    if (!shard.ok()) return IsOutage(runtime_, shard.status()) ? shard.status() : absl::OkStatus();
    for (const Item& item : shard->items) credit_ += found_.Add(item) ? 1 : 0;
    return absl::OkStatus();
  }

  absl::Status Try(const Query<Item>& query) {
    return Admit(query) ? Collect(runtime_.Select(query)) : absl::OkStatus();
  }

  // By its share of the sandboxes, its containers would overflow a reply too.
  [[nodiscard]] bool FillsAReply(const Item& sample) const {
    const auto part = parts_.find(sample.state);
    const auto count = in_namespace_.find(sample.pod_namespace);
    return part != parts_.end() && part->second.runtime_limit && count != in_namespace_.end() &&
           part->second.bytes * count->second > *part->second.runtime_limit * sandboxes_.size();
  }

  // In such a namespace the containers' names are the groups to ask for. The runtime answers each
  // call on one core, so two go side by side.
  absl::Status TryTwoNames(std::span<const Found<Item>> samples) {
    constexpr std::size_t kLookedAt = 16;
    std::vector<Query<Item>> queries;
    for (const Found<Item>& each : samples.first(std::min(samples.size(), kLookedAt))) {
      if (queries.size() == 2 || !each.item.labelled || !FillsAReply(each.item)) break;
      Query<Item> query{.state = each.item.state,
                        .labels = {{kContainerNameLabel, each.item.name}}};
      if (!found_.Has(each.item.id) && Admit(query)) queries.push_back(std::move(query));
    }
    std::vector<absl::StatusOr<List<Item>>> shards(queries.size());
    base::ParallelFor(queries.size(), queries.size(),
                      [&](std::size_t i) { shards[i] = runtime_.Select(queries[i]); });
    for (const auto& shard : shards) RETURN_IF_ERROR(Collect(shard));
    return absl::OkStatus();
  }

  // One item from the walk, and with it the largest group that it names and a reply can carry.
  absl::Status Take(const Item& sample) {
    if (parts_.contains(sample.state)) {
      const std::pair in_namespace{kPodNamespaceLabel, sample.pod_namespace};
      std::vector<decltype(Query<Item>::labels)> groups{{in_namespace}};
      if constexpr (kContainers) {
        const std::pair named{kContainerNameLabel, sample.labelled ? sample.name : ""};
        groups = {{in_namespace}, {named}, {in_namespace, named}, {{kPodUidLabel, sample.pod_uid}}};
      }
      for (const auto& labels : groups) {
        RETURN_IF_ERROR(Try({.state = sample.state, .labels = labels}));
        if (found_.Has(sample.id)) return absl::OkStatus();
      }
    }
    if constexpr (kContainers) {
      if (sample.sandbox_id.empty()) return TakeFromStatus(sample);
    }
    found_.Add(sample);
    return absl::OkStatus();
  }

  // A status lacks the sandbox id and spells the image differently. One list call for each image
  // shows what those weigh. The sandbox is inferred, and checked before any sandbox is removed. A
  // wrong guess can keep the wrong sandbox, so doubtful cases get a list call too, while they are
  // few.
  absl::Status TakeFromStatus(Container container) {
    auto extra = extra_bytes_.find(container.image);
    const bool doubtful = !container.labelled || by_pod_.count(container.pod_uid) > 1;
    if (extra == extra_bytes_.end() || (doubtful && ++doubtful_ <= kMostDoubtful)) {
      ASSIGN_OR_RETURN(const auto listed, runtime_.Select(Query<Container>{.id = container.id}));
      if (listed.items.size() == 1) {
        extra_bytes_.emplace(container.image, Body(listed.items[0].bytes) - Body(container.bytes));
        found_.Add(listed.items[0]);
        return absl::OkStatus();
      }
    }
    if (extra != extra_bytes_.end())
      container.bytes = Framed(Body(container.bytes) + extra->second);
    const Sandbox* holder = nullptr;
    const auto distance = [&](const Sandbox* sandbox) {
      return std::pair(sandbox->created_at <= container.created_at, sandbox->created_at);
    };
    for (auto [next, end] = by_pod_.equal_range(container.pod_uid); next != end; ++next) {
      if (holder == nullptr || distance(next->second) > distance(holder)) holder = next->second;
    }
    if (holder != nullptr) container.sandbox_id = holder->id;
    found_.Add(container);
    return absl::OkStatus();
  }

  // The few containers outside the large groups would otherwise cost the whole walk.
  absl::Status SeekStragglers(State state) {
    if (!kContainers || Covered(state)) return absl::OkStatus();
    std::set<std::string_view> namespaces;
    for (const Sandbox& sandbox : sandboxes_) namespaces.insert(sandbox.pod_namespace);
    for (const std::string_view name : namespaces) {
      RETURN_IF_ERROR(Try({.state = state, .labels = {{kPodNamespaceLabel, name}}}));
    }
    std::unordered_set<std::string_view> seen;
    for (const Item& item : found_.list().items) {
      if (item.state == state) seen.insert(item.pod_uid);
    }
    for (const Sandbox& sandbox : sandboxes_) {
      if (!seen.contains(sandbox.pod_uid))
        RETURN_IF_ERROR(Try({.state = state, .sandbox_id = sandbox.id}));
    }
    return absl::OkStatus();
  }

  Runtime& runtime_;
  const Parts<Item>& parts_;
  std::span<const Sandbox> sandboxes_;
  std::unordered_multimap<std::string_view, const Sandbox*> by_pod_;
  std::unordered_map<std::string_view, std::uint64_t> in_namespace_;  // Sandboxes.
  Collection<Item> found_;
  std::set<std::string> tried_;
  std::map<std::string, std::uint32_t, std::less<>> extra_bytes_;
  std::int64_t credit_ = kStartingCredit;
  int doubtful_ = 0;
  bool changed_ = false;
};

}  // namespace

template <typename Item>
absl::StatusOr<Parts<Item>> ReadParts(Runtime& runtime) {
  Parts<Item> parts;
  for (const auto state : StatesInOrder<Item>()) {
    ASSIGN_OR_RETURN(List<Item> part, runtime.Select(Query<Item>{.state = state}));
    const auto arena = std::make_shared<Arena>();
    for (Item& item : part.items) item = CopyInto(*arena, item);
    part.storage = {arena};
    parts[state] = std::move(part);
  }
  return parts;
}

template <typename Item>
List<Item> JoinParts(const Parts<Item>& parts) {
  List<Item> list = std::move(Collection<Item>(parts).list());
  list.complete = std::ranges::all_of(parts, [](const auto& part) { return part.second.complete; });
  return list;
}

template <typename Item>
absl::StatusOr<List<Item>> Gather(Runtime& runtime, const Parts<Item>& parts,
                                  std::span<const Sandbox> sandboxes) {
  return Gatherer<Item>(runtime, parts, sandboxes).Run();
}

template absl::StatusOr<Parts<Container>> ReadParts<Container>(Runtime&);
template absl::StatusOr<Parts<Sandbox>> ReadParts<Sandbox>(Runtime&);
template List<Container> JoinParts<Container>(const Parts<Container>&);
template List<Sandbox> JoinParts<Sandbox>(const Parts<Sandbox>&);
template absl::StatusOr<List<Container>> Gather<Container>(Runtime&, const Parts<Container>&,
                                                           std::span<const Sandbox>);
template absl::StatusOr<List<Sandbox>> Gather<Sandbox>(Runtime&, const Parts<Sandbox>&,
                                                       std::span<const Sandbox>);

}  // namespace cri
