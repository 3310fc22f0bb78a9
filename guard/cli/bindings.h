// The kinds of value that an option can have.
#pragma once

#include <optional>
#include <vector>

#include "guard/cli/options.h"

namespace guard::cli {

template <typename T>
using Field = T& (*)(Settings&);

using TextCheck = absl::Status (*)(std::string_view);

// An empty text is always allowed, and means "not set".
Binding Text(Field<std::string> field, std::string value_name, TextCheck check = nullptr);
Binding Switch(Field<bool> field);
Binding Size(Field<std::uint64_t> field);
// Zero stands for "not set".
Binding OptionalSize(Field<std::uint64_t> field);
Binding Texts(Field<std::vector<std::string>> field, std::string value_name);
Binding Span(Field<base::Duration> field, base::Duration least);
Binding Percent(Field<std::uint32_t> field);
template <typename T>
Binding Number(Field<T> field, std::uint32_t least, std::uint32_t most);
Binding Names(Field<std::vector<std::string>> field);
// "auto" stands for "not set".
Binding Threshold(Field<std::optional<std::uint64_t>> field);
// -1 stands for "not set".
Binding Cap(Field<std::optional<std::uint64_t>> field);

// `set` and `get` deal in positions in `words`.
Binding ChoiceOf(std::vector<std::string_view> words,
                 std::function<void(Settings&, std::size_t)> set,
                 std::function<std::size_t(Settings&)> get);

// `words` are in the order of the enumeration.
template <typename Enum>
Binding Choice(Field<Enum> field, std::vector<std::string_view> words) {
  return ChoiceOf(
      std::move(words), [=](Settings& s, std::size_t i) { field(s) = static_cast<Enum>(i); },
      [=](Settings& s) { return static_cast<std::size_t>(field(s)); });
}

}  // namespace guard::cli
