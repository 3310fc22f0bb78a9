// The runtime's two lists, for code that treats both alike.
#pragma once

#include <array>

#include "cri/snapshot.h"

namespace guard {

// A position in one of the lists, or in a vector that was made from them.
using Index = std::uint32_t;
inline constexpr Index kNone = UINT32_MAX;

enum class ListKind : std::uint8_t { kContainers, kSandboxes };
inline constexpr std::array kLists{ListKind::kContainers, ListKind::kSandboxes};

constexpr std::string_view Name(ListKind list) {
  return list == ListKind::kContainers ? "containers" : "sandboxes";
}

template <typename T>
struct PerList {
  T containers{};
  T sandboxes{};

  T& operator[](ListKind list) { return list == ListKind::kContainers ? containers : sandboxes; }
  const T& operator[](ListKind list) const {
    return list == ListKind::kContainers ? containers : sandboxes;
  }
  bool operator==(const PerList&) const = default;
};

// Calls `visit(list, items)` for the containers, then for the sandboxes.
template <typename Visit>
void ForEachList(const cri::Snapshot& snapshot, const Visit& visit) {
  visit(ListKind::kContainers, snapshot.containers.items);
  visit(ListKind::kSandboxes, snapshot.sandboxes.items);
}

using Sizes = PerList<std::uint64_t>;

inline std::uint64_t Total(const Sizes& sizes) { return sizes.containers + sizes.sandboxes; }

inline ListKind Fuller(const Sizes& sizes) {
  return sizes.containers > sizes.sandboxes ? ListKind::kContainers : ListKind::kSandboxes;
}

// Fields that a container and a sandbox both have.
struct AnyItem {
  std::string_view id;
  base::Time created_at;
  std::uint32_t bytes;
};

inline AnyItem ItemAt(const cri::Snapshot& snapshot, ListKind list, Index i) {
  const auto of = [](const auto& item) { return AnyItem{item.id, item.created_at, item.bytes}; };
  return list == ListKind::kContainers ? of(snapshot.containers.items[i])
                                       : of(snapshot.sandboxes.items[i]);
}

}  // namespace guard
