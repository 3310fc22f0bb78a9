#include "cri/scan.h"

#include <algorithm>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <string>

namespace cri {
namespace {

// The generated Protobuf code serves only the small messages, and is this scan's oracle in tests.
using protozero::pbf_reader;

constexpr std::uint32_t Bytes(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t Varint(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

// Each Take reads the message's current field into `to`, if it has that number and type.
template <std::convertible_to<std::string_view> Text>
bool Take(pbf_reader& message, std::uint32_t field, Text& to) {
  if (message.tag_and_type() != Bytes(field)) return false;
  const protozero::data_view view = message.get_view();
  to = std::string_view(view.data(), view.size());
  return true;
}

template <typename T>
bool Take(pbf_reader& message, std::uint32_t field, T& to) {
  if (message.tag_and_type() != Varint(field)) return false;
  if constexpr (std::is_enum_v<T>) {
    to = static_cast<T>(std::min(message.get_uint32(), static_cast<std::uint32_t>(T::kUnknown)));
  } else if constexpr (std::is_same_v<T, base::Time>) {
    to = base::Time(base::Duration(message.get_int64()));
  } else {
    to = message.get_uint32();
  }
  return true;
}

// Offers `take` each field of the message, and skips those that it does not take.
template <typename Taker>
void ForEachField(std::string_view bytes, const Taker& take) {
  for (pbf_reader message(bytes.data(), bytes.size()); message.next();) {
    if (!take(message)) message.skip();
  }
}

// Unlike ==, this compiles to a few wide comparisons and no call.
bool Is(std::string_view text, std::string_view constant) {
  return text.size() == constant.size() &&
         std::memcmp(text.data(), constant.data(), constant.size()) == 0;
}

struct Entry {
  std::string_view key;
  std::string_view value;
};

Entry ReadEntry(std::string_view bytes) {
  // Nearly every entry is a short key and then a short value, each behind a tag and a length of one
  // byte. Entries are half of all fields, so that shape is read directly.
  constexpr std::size_t kShort = 128;
  if (bytes.size() >= 4 && bytes.size() < kShort && bytes[0] == char{Bytes(1)}) {
    const std::size_t value = 4 + static_cast<unsigned char>(bytes[1]);
    if (value <= bytes.size() && bytes[value - 2] == char{Bytes(2)} &&
        bytes[value - 1] == static_cast<char>(bytes.size() - value)) {
      return {bytes.substr(2, value - 4), bytes.substr(value)};
    }
  }
  Entry entry;
  ForEachField(bytes, [&](auto& m) { return Take(m, 1, entry.key) || Take(m, 2, entry.value); });
  return entry;
}

void Weigh(std::string_view entry, bool label, HeavyEntry& heaviest) {
  constexpr std::size_t kLongestKey = 317;  // In Kubernetes.
  if (entry.size() < HeavyEntry::kLeastBytes || entry.size() <= heaviest.bytes) return;
  heaviest = {ReadEntry(entry).key.substr(0, kLongestKey), static_cast<std::uint32_t>(entry.size()),
              label};
}

void ReadItem(std::string_view bytes, Container& item) {
  std::string_view name_label;
  std::string_view image_as_written;
  ForEachField(bytes, [&](pbf_reader& field) {
    std::string_view inner;
    if (Take(field, 8, inner)) {
      const auto [key, value] = ReadEntry(inner);
      if (Is(key, kPodUidLabel)) item.pod_uid = value;
      if (Is(key, kPodNameLabel)) item.pod_name = value;
      if (Is(key, kPodNamespaceLabel)) item.pod_namespace = value;
      if (Is(key, kContainerNameLabel)) name_label = value;
      Weigh(inner, true, item.heaviest);
    } else if (Take(field, 9, inner)) {
      Weigh(inner, false, item.heaviest);
    } else if (Take(field, 3, inner)) {
      ForEachField(inner,
                   [&](auto& m) { return Take(m, 1, item.name) || Take(m, 2, item.attempt); });
    } else if (Take(field, 4, inner)) {
      ForEachField(
          inner, [&](auto& m) { return Take(m, 1, item.image) || Take(m, 18, image_as_written); });
    } else {
      return Take(field, 1, item.id) || Take(field, 2, item.sandbox_id) ||
             Take(field, 6, item.state) || Take(field, 7, item.created_at);
    }
    return true;
  });
  if (!image_as_written.empty()) item.image = image_as_written;
  // The kubelet goes by the label.
  if (!name_label.empty()) item.name = name_label;
  item.labelled = !name_label.empty() && !item.pod_uid.empty() && !item.pod_name.empty() &&
                  !item.pod_namespace.empty();
}

void ReadItem(std::string_view bytes, Sandbox& item) {
  std::string_view uid_label;
  ForEachField(bytes, [&](pbf_reader& field) {
    std::string_view inner;
    if (Take(field, 5, inner)) {
      const auto [key, value] = ReadEntry(inner);
      if (Is(key, kPodUidLabel)) uid_label = value;
      item.workload.Offer(key, value);
      Weigh(inner, true, item.heaviest);
    } else if (Take(field, 6, inner)) {
      const auto [key, value] = ReadEntry(inner);
      if (Is(key, kSourceAnnotation)) item.from_api = value == "api";
      if (Is(key, kKeepAnnotation)) item.keep = value == "true";
      Weigh(inner, false, item.heaviest);
    } else if (Take(field, 2, inner)) {
      ForEachField(inner, [&](auto& m) {
        return Take(m, 1, item.pod_name) || Take(m, 2, item.pod_uid) ||
               Take(m, 3, item.pod_namespace) || Take(m, 4, item.attempt);
      });
    } else {
      return Take(field, 1, item.id) || Take(field, 3, item.state) ||
             Take(field, 4, item.created_at) || Take(field, 7, item.runtime_handler);
    }
    return true;
  });
  item.labelled = !uid_label.empty() && uid_label == item.pod_uid;
}

// The reply's top-level fields, one after another, across the chunks' borders.
class Fields {
 public:
  Fields(std::span<const std::string_view> chunks, std::uint64_t bytes)
      : later_(chunks), left_(bytes) {}

  [[nodiscard]] bool done() const { return left_ == 0; }
  // The last field lay across a border, and its copy lasts until the next call.
  [[nodiscard]] bool copied() const { return copied_; }

  std::string_view Next() {
    while (chunk_.empty()) NextChunk();
    const std::uint64_t size = FieldSize(Peek(std::min(kLongestHeader, left_)));
    if (size > left_) throw protozero::end_of_buffer_exception();
    const std::string_view field = Peek(size);
    left_ -= size;
    std::uint64_t skip = size;
    for (; skip > chunk_.size(); NextChunk()) skip -= chunk_.size();
    chunk_.remove_prefix(skip);
    Prefetch(size);
    return field;
  }

 private:
  static constexpr std::uint64_t kLongestHeader = 20;  // Two varints.

  static std::uint64_t FieldSize(std::string_view header) {
    pbf_reader field(header.data(), header.size());
    field.next();
    if (field.wire_type() != protozero::pbf_wire_type::length_delimited) {
      field.skip();
      return header.size() - field.length();
    }
    const char* position = field.data().data();
    const std::uint64_t length = protozero::decode_varint(&position, header.end());
    if (length > UINT32_MAX) throw protozero::invalid_length_exception();
    return static_cast<std::uint64_t>(position - header.data()) + length;
  }

  // The reply is larger than the cache, and the processor does not read ahead across pages.
  [[gnu::always_inline]] void Prefetch(std::size_t bytes) const {
    constexpr std::size_t kAhead = 1024;
    constexpr std::size_t kCacheLine = 64;
    const std::size_t end = std::min(kAhead + std::min(bytes, kAhead), chunk_.size());
    for (std::size_t i = kAhead; i < end; i += kCacheLine) __builtin_prefetch(&chunk_[i]);
  }

  void NextChunk() {
    chunk_ = later_.front();
    later_ = later_.subspan(1);
  }

  std::string_view Peek(std::uint64_t size) {
    copied_ = size > chunk_.size();
    if (!copied_) return chunk_.substr(0, size);
    copy_ = chunk_;
    for (auto next = later_.begin(); copy_.size() < size; ++next) {
      copy_ += next->substr(0, size - copy_.size());
    }
    return copy_;
  }

  std::string_view chunk_;
  std::span<const std::string_view> later_;
  std::uint64_t left_;
  std::string copy_;
  bool copied_ = false;
};

}  // namespace

template <typename Item>
[[gnu::flatten]] absl::StatusOr<List<Item>> Scan(std::span<const std::string_view> chunks) {
  // The kubelet's smallest item weighs more, so the vector does not have to grow.
  constexpr std::uint64_t kLightItem = 512;
  // Copying this is faster than the string instruction that GCC would clear each record with.
  static Item blank;
  List<Item> list;
  for (const std::string_view chunk : chunks) list.bytes += chunk.size();
  list.items.reserve(list.bytes / kLightItem);
  const auto arena = std::make_shared<Arena>();
  list.storage.push_back(arena);
  try {
    for (Fields fields(chunks, list.bytes); !fields.done();) {
      const std::string_view bytes = fields.Next();
      pbf_reader field(bytes.data(), bytes.size());
      std::string_view body;
      if (!field.next() || !Take(field, 1, body)) continue;
      Item& item = list.items.emplace_back(blank);
      ReadItem(body, item);
      item.bytes = static_cast<std::uint32_t>(bytes.size());
      if (item.id.empty()) return absl::DataLossError("malformed reply: an item has no id");
      if (fields.copied()) item = CopyInto(*arena, item);
    }
  } catch (const protozero::exception& error) {
    return base::Error(absl::StatusCode::kDataLoss, "malformed reply: {}", error.what());
  }
  return list;
}

template absl::StatusOr<List<Container>> Scan(std::span<const std::string_view>);
template absl::StatusOr<List<Sandbox>> Scan(std::span<const std::string_view>);

}  // namespace cri
