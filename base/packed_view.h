// A string_view in 12 bytes instead of 16, for records of which there are tens of thousands.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace base {

// The text must be shorter than 4 GiB, as all of a gRPC message is.
class [[gnu::packed, gnu::aligned(4)]] PackedView {
 public:
  PackedView() = default;
  template <std::convertible_to<std::string_view> Text>
  PackedView(const Text& text) {
    const std::string_view view = text;
    data_ = view.data();
    size_ = static_cast<std::uint32_t>(view.size());
  }
  operator std::string_view() const { return view(); }

  [[nodiscard]] std::string_view view() const { return {data_, size_}; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& other) const {
    return view() == std::string_view(other);
  }
  template <std::convertible_to<std::string_view> Text>
  std::strong_ordering operator<=>(const Text& other) const {
    return view() <=> std::string_view(other);
  }

 private:
  const char* data_ = nullptr;
  std::uint32_t size_ = 0;
};

}  // namespace base
