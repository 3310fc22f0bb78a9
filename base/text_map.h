// Hash tables whose keys are text, and that any kind of string can look up.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string_view>

namespace base {

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    return absl::Hash<absl::string_view>()({text.data(), text.size()});
  }
};

template <typename Key, typename Value>
using TextMap = absl::flat_hash_map<Key, Value, TextHash, std::equal_to<>>;

template <typename Key>
using TextSet = absl::flat_hash_set<Key, TextHash, std::equal_to<>>;

}  // namespace base
