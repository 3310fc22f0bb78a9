// YAML and JSON documents as plain trees with positions, read as kubectl reads them and within
// fixed limits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "base/file.h"
#include "base/status.h"

namespace base {

inline constexpr std::size_t kMaxYamlDepth = 64;
inline constexpr std::size_t kMaxYamlAnchors = 10'000;  // In one document.
// Counted with every alias expanded, so that no walk of a tree can cost more.
inline constexpr std::size_t kMaxYamlNodes = 1'000'000;
inline constexpr std::size_t kMaxYamlText = std::size_t{64} << 20;

// Where a scalar is written, in the bytes of a UTF-8 text.
struct YamlPlace {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

// A view into the storage of its stream. A value can take two bytes of a file, so this is kept
// small.
struct Yaml {
  enum class Type : std::uint8_t { kNull, kScalar, kSequence, kMap };
  using Pointer = std::shared_ptr<const Yaml>;  // It keeps the storage.

  const void* data = nullptr;  // A scalar's bytes, a sequence's items, or a map's keys and values.
  std::uint32_t size : 26 = 0;
  Type type : 2 = Type::kNull;
  bool flow : 1 = false;     // Written in brackets or braces.
  bool quoted : 1 = false;   // A scalar that is a string whatever it looks like.
  bool block : 1 = false;    // A scalar written below a | or >.
  bool wrapped : 1 = false;  // A scalar that ends on a later line.
  int line = 0;              // From 1.

  [[nodiscard]] bool null() const { return type == Type::kNull; }
  [[nodiscard]] bool scalar() const { return type == Type::kScalar; }
  [[nodiscard]] bool sequence() const { return type == Type::kSequence; }
  [[nodiscard]] bool map() const { return type == Type::kMap; }

  void SetText(std::string_view bytes) {
    type = Type::kScalar;
    data = bytes.data();
    SetSize(bytes.size());
  }
  void SetSize(std::size_t count) { size = std::min(count, kMaxYamlText - 1) & (kMaxYamlText - 1); }

  // Each is empty for a node of another type.
  [[nodiscard]] std::string_view text() const {
    return scalar() ? std::string_view(static_cast<const char*>(data), size) : "";
  }
  // Scalars, with merge keys (<<) resolved.
  [[nodiscard]] std::span<const Yaml> keys() const { return {nodes(), map() ? size : 0U}; }
  // A sequence's items, or a map's values.
  [[nodiscard]] std::span<const Yaml> items() const {
    return {nodes() + keys().size(), scalar() ? 0U : size};
  }
  // Of a scalar in a stream; an alias has its anchor's. It is stored in front of the text.
  [[nodiscard]] YamlPlace place() const;
  // A null node where there is no such key.
  const Yaml& operator[](std::string_view key) const;

 private:
  [[nodiscard]] const Yaml* nodes() const {
    return scalar() ? nullptr : static_cast<const Yaml*>(data);
  }
};

// The documents of one text that are not empty.
struct YamlStream : std::span<const Yaml> {
  std::shared_ptr<const void> storage;

  // `node` must be of this stream.
  [[nodiscard]] Yaml::Pointer Keep(const Yaml& node) const { return {storage, &node}; }
};

// Errors start with "SOURCE:LINE". Beyond what kubectl refuses, so is what programs read in
// different ways, such as a repeated key. If `text` is that of a scalar in another document, pass
// that scalar as `within`, and the lines are those of the outer file.
absl::StatusOr<YamlStream> ParseYaml(std::string_view text, std::string_view source,
                                     const Yaml* within = nullptr,
                                     std::size_t max_text = kMaxYamlText);

// A file that holds one map, or nothing.
absl::StatusOr<Yaml::Pointer> ReadYamlMap(const std::filesystem::path& path,
                                          std::size_t max_bytes = kMaxFileBytes);

}  // namespace base
