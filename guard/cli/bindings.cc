#include "guard/cli/bindings.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace guard::cli {
namespace {

using Type = Binding::Type;

template <typename T, typename Parse, typename Format>
Binding Bind(Type type, std::string value_name, Field<T> field, Parse parse, Format format) {
  return {type, std::move(value_name),
          [=](Settings& settings, std::string_view text) -> absl::Status {
            ASSIGN_OR_RETURN(field(settings), parse(text));
            return absl::OkStatus();
          },
          // NOLINTNEXTLINE(performance-unnecessary-value-param): `field` takes a mutable one.
          [=](Settings settings) -> std::string { return format(field(settings)); }};
}

}  // namespace

Binding Text(Field<std::string> field, std::string value_name, TextCheck check) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<std::string> {
    if (check != nullptr && !text.empty()) RETURN_IF_ERROR(check(text));
    return std::string(text);
  };
  return Bind(Type::kText, std::move(value_name), field, parse, std::identity());
}

Binding Switch(Field<bool> field) {
  return Bind(Type::kSwitch, "", field, base::ParseBool,
              [](bool on) { return on ? "true" : "false"; });
}

Binding Size(Field<std::uint64_t> field) {
  const auto parse = [](std::string_view text) -> absl::StatusOr<std::uint64_t> {
    ASSIGN_OR_RETURN(const std::uint64_t bytes, base::ParseSize(text));
    // gRPC counts a message in a signed 32-bit number. A bare "16" is surely not meant as bytes.
    if (bytes < 1024 || bytes > INT32_MAX) {
      return base::Invalid("'{}' is not a size of at least 1Ki and under 2Gi", text);
    }
    return bytes;
  };
  return Bind(Type::kText, "SIZE", field, parse, base::FormatSize);
}

Binding OptionalSize(Field<std::uint64_t> field) {
  return Bind(Type::kText, "SIZE", field, base::ParseSize,
              [](std::uint64_t bytes) { return bytes == 0 ? "" : base::FormatSize(bytes); });
}

Binding Texts(Field<std::vector<std::string>> field, std::string value_name) {
  using Value = std::vector<std::string>;
  const auto parse = [](std::string_view text) -> absl::StatusOr<Value> {
    return Value(absl::StrSplit(std::string(text), ',', absl::SkipEmpty()));
  };
  return Bind(Type::kList, std::move(value_name), field, parse,
              [](const Value& texts) { return fmt::format("{}", fmt::join(texts, ",")); });
}

Binding Span(Field<base::Duration> field, base::Duration least) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<base::Duration> {
    ASSIGN_OR_RETURN(const base::Duration duration, base::ParseDuration(text));
    if (duration >= least) return duration;
    return base::Invalid("'{}' is shorter than {}", text, base::FormatDuration(least));
  };
  return Bind(Type::kText, "DURATION", field, parse, base::FormatDuration);
}

Binding Percent(Field<std::uint32_t> field) {
  const auto parse = [](std::string_view text) -> absl::StatusOr<std::uint32_t> {
    const auto value =
        base::ParseInteger(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
    if (value.ok() && *value >= 0 && *value <= 100) return static_cast<std::uint32_t>(*value);
    return base::Invalid("'{}' is not a whole percentage from 0 to 100", text);
  };
  return Bind(Type::kNumber, "PERCENT", field, parse,
              [](std::uint32_t value) { return std::to_string(value); });
}

Binding Cap(Field<std::optional<std::uint64_t>> field) {
  using Value = std::optional<std::uint64_t>;
  const auto parse = [](std::string_view text) -> absl::StatusOr<Value> {
    ASSIGN_OR_RETURN(const std::int64_t value, base::ParseInteger(text));
    if (value < -1) return base::Invalid("'{}' is neither a count nor -1", text);
    return value == -1 ? Value() : Value(value);
  };
  return Bind(Type::kNumber, "N", field, parse,
              [](Value value) { return value ? std::to_string(*value) : "-1"; });
}

Binding Threshold(Field<std::optional<std::uint64_t>> field) {
  using Value = std::optional<std::uint64_t>;
  const auto parse = [](std::string_view text) -> absl::StatusOr<Value> {
    if (base::Lower(text) == "auto") return Value();
    const std::int64_t value = base::ParseInteger(text).value_or(-1);
    if (value >= 0) return Value(value);
    return base::Invalid(
        "'{}' is neither a count nor auto; to turn it off, use --terminated-pods=off", text);
  };
  return Bind(Type::kNumber, "N|auto", field, parse,
              [](Value value) { return value ? std::to_string(*value) : "auto"; });
}

template <typename T>
Binding Number(Field<T> field, std::uint32_t least, std::uint32_t most) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<T> {
    const std::int64_t value = base::ParseInteger(text).value_or(-1);
    if (value >= least && value <= most) return T(static_cast<std::uint32_t>(value));
    return base::Invalid("'{}' is not a whole number from {} to {}", text, least, most);
  };
  return Bind(Type::kNumber, "N", field, parse, [](std::optional<std::uint64_t> value) {
    return value ? std::to_string(*value) : "";
  });
}
template Binding Number(Field<std::uint32_t>, std::uint32_t, std::uint32_t);
template Binding Number(Field<std::optional<std::uint64_t>>, std::uint32_t, std::uint32_t);

Binding Names(Field<std::vector<std::string>> field) {
  using Value = std::vector<std::string>;
  const auto parse = [](std::string_view text) -> absl::StatusOr<Value> {
    const Value names = absl::StrSplit(base::Lower(text), absl::ByAnyChar(", "), absl::SkipEmpty());
    for (const std::string& name : names) {
      // A pattern such as kube-* would protect nothing, without a word.
      if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
        return base::Invalid("'{}' is not a namespace's name", name);
      }
    }
    return names;
  };
  return Bind(Type::kList, "NAME,...", field, parse,
              [](const Value& names) { return fmt::format("{}", fmt::join(names, ",")); });
}

Binding ChoiceOf(std::vector<std::string_view> words,
                 std::function<void(Settings&, std::size_t)> set,
                 std::function<std::size_t(Settings&)> get) {
  return {Type::kText, fmt::format("{}", fmt::join(words, "|")),
          [words, set = std::move(set)](Settings& settings, std::string_view text) {
            const auto word = std::ranges::find(words, base::Lower(text));
            if (word == words.end()) {
              return base::Invalid("'{}' is not one of {}", text, fmt::join(words, ", "));
            }
            set(settings, static_cast<std::size_t>(word - words.begin()));
            return absl::OkStatus();
          },
          [words, get = std::move(get)](Settings settings) {
            return std::string(words.at(get(settings)));
          }};
}

}  // namespace guard::cli
