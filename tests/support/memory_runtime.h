// A runtime in memory, with containerd's filters, prefixes and send limit. Like the real one, it
// removes whatever it is told to, running or not.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "cri/runtime.h"

namespace guard::testing {

class MemoryRuntime final : public cri::Runtime, public cri::Remover {
 public:
  MemoryRuntime() = default;
  explicit MemoryRuntime(const cri::Snapshot& snapshot) {
    for (const auto& each : snapshot.containers.items) containers[each.id] = each;
    for (const auto& each : snapshot.sandboxes.items) sandboxes[each.id] = each;
  }

  absl::StatusOr<cri::List<cri::Container>> Select(
      const cri::Query<cri::Container>& query) override {
    return SelectFrom(containers, query);
  }
  absl::StatusOr<cri::List<cri::Sandbox>> Select(const cri::Query<cri::Sandbox>& query) override {
    return SelectFrom(sandboxes, query);
  }
  absl::StatusOr<cri::Found<cri::Container>> FindContainer(std::string_view prefix,
                                                           cri::Within) override {
    auto found = FindIn(containers, prefix);
    if (found.ok() && found->match == cri::Match::kOne) {
      if (const auto exit = exits->find(found->item.id); exit != exits->end())
        found->exit = exit->second;
      found->item.sandbox_id = {};
      found->item.bytes -= std::min(found->item.bytes / 2, kNotInStatus);
    }
    return found;
  }
  absl::StatusOr<cri::Found<cri::Sandbox>> FindSandbox(std::string_view prefix,
                                                       cri::Within) override {
    return FindIn(sandboxes, prefix);
  }

  absl::Status Call(cri::Change change, std::string_view id, std::chrono::seconds grace) override {
    using enum cri::Change;
    const std::scoped_lock lock(mutex_);
    if (change == kStopContainer) graces.push_back(grace);
    RETURN_IF_ERROR(before(Name(change), id));
    if (keeps(id)) return absl::OkStatus();
    if (change == kStopSandbox || change == kRemoveSandbox) {
      Halt(id);
    } else if (containers.contains(id)) {
      Kill(containers.at(id));
    }
    if (change == kRemoveContainer) containers.erase(id);
    if (change != kRemoveSandbox) return absl::OkStatus();
    std::erase_if(containers, [&](const auto& each) { return each.second.sandbox_id == id; });
    sandboxes.erase(id);
    return absl::OkStatus();
  }

  std::map<std::string_view, cri::Container> containers;
  std::map<std::string_view, cri::Sandbox> sandboxes;
  using ExitsById = std::map<std::string_view, cri::Exit>;
  std::shared_ptr<ExitsById> exits = std::make_shared<ExitsById>();
  // It says yes to every change of these, and makes none.
  std::function<bool(std::string_view id)> keeps = [](std::string_view) { return false; };
  int gzip_refusals = 0;
  std::uint64_t limit = UINT64_MAX;
  bool has_gzip = false;
  // Runs before each call, and can fail it or change the node.
  std::function<absl::Status(std::string_view call, std::string_view id)> before =
      [](std::string_view, std::string_view) { return absl::OkStatus(); };
  std::vector<std::chrono::seconds> graces;  // Of each StopContainer.
  int list_calls = 0;
  int status_calls = 0;
  int killed = 0;  // Running containers and ready sandboxes that a call has stopped.

 private:
  static constexpr std::uint32_t kNotInStatus = 200;

  void Kill(cri::Container& container) {
    using enum cri::ContainerState;
    if (container.state != kRunning && container.state != kUnknown) return;
    container.state = cri::ContainerState::kExited;
    ++killed;
  }

  void Halt(std::string_view id) {
    for (auto& [ignored, container] : containers) {
      if (container.sandbox_id == id) Kill(container);
    }
    if (!sandboxes.contains(id)) return;
    using enum cri::SandboxState;
    killed += std::exchange(sandboxes.at(id).state, kNotReady) == kReady ? 1 : 0;
  }

  template <typename Item>
  static bool Matches(const Item& item, const cri::Query<Item>& query) {
    std::string_view name;
    if constexpr (std::is_same_v<Item, cri::Container>) {
      if (!query.sandbox_id.empty() && query.sandbox_id != item.sandbox_id) return false;
      name = item.name;
    }
    if (!query.id.empty() && query.id != item.id) return false;
    if (query.state && *query.state != item.state) return false;
    return std::ranges::all_of(query.labels, [&](const auto& label) {
      if (!item.labelled) return false;
      if (label.first == cri::kPodUidLabel) return label.second == item.pod_uid;
      return label.second == (label.first == cri::kPodNamespaceLabel ? item.pod_namespace : name);
    });
  }

  template <typename Item>
  absl::StatusOr<cri::List<Item>> SelectFrom(const std::map<std::string_view, Item>& items,
                                             const cri::Query<Item>& query) {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(before("List", query.id));
    if (query.stream) return absl::UnimplementedError("no streams");
    ++list_calls;
    gzip_refusals += query.gzip && !has_gzip ? 1 : 0;
    if (query.gzip && !has_gzip) return absl::UnimplementedError("no gzip");
    cri::List<Item> list;
    for (const auto& [id, item] : items) {
      if (Matches(item, query)) list.bytes += list.items.emplace_back(item).bytes;
    }
    if (list.bytes <= limit || query.gzip) return list;
    return cri::List<Item>{.bytes = list.bytes, .complete = false, .runtime_limit = limit};
  }

  template <typename Item>
  absl::StatusOr<cri::Found<Item>> FindIn(const std::map<std::string_view, Item>& items,
                                          std::string_view prefix) {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(before("Status", prefix));
    ++status_calls;
    const auto first = items.lower_bound(prefix);
    const auto matches = [&](auto at) {
      return at != items.end() && at->first.starts_with(prefix);
    };
    if (!matches(first)) return cri::Found<Item>{};
    if (first->first != prefix && matches(std::next(first))) {
      return cri::Found<Item>{.match = cri::Match::kMany};
    }
    return cri::Found<Item>{.match = cri::Match::kOne, .item = first->second};
  }

  std::mutex mutex_;
};

}  // namespace guard::testing
