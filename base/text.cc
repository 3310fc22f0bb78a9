#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace base {
namespace {

struct Unit {
  std::string_view name;
  std::uint64_t size;
};

constexpr std::array<Unit, 3> kBinaryUnits{{{"Gi", 1U << 30}, {"Mi", 1U << 20}, {"Ki", 1U << 10}}};
constexpr std::array<Unit, 5> kDecimalUnits{
    {{"G", 1'000'000'000}, {"M", 1'000'000}, {"k", 1000}, {"K", 1000}, {"", 1}}};

std::optional<std::uint64_t> SizeOfUnit(std::string_view suffix) {
  if (suffix.ends_with('B')) suffix.remove_suffix(1);
  for (const Unit& unit : kBinaryUnits) {
    if (Lower(suffix) == Lower(unit.name)) return unit.size;
  }
  // Letter case matters here: to Kubernetes "16m" is 16 thousandths.
  for (const Unit& unit : kDecimalUnits) {
    if (suffix == unit.name) return unit.size;
  }
  return std::nullopt;
}

bool Unprintable(char c) { return static_cast<unsigned char>(c - ' ') > '~' - ' '; }

}  // namespace

void AppendPrintable(std::string& out, std::string_view text) {
  while (true) {
    const auto* odd = std::ranges::find_if(text, Unprintable);
    out.append(text.begin(), odd);
    if (odd == text.end()) return;
    out += fmt::format("\\x{:02x}", static_cast<unsigned char>(*odd));
    text = {odd + 1, text.end()};
  }
}

std::string Printable(std::string_view text) {
  std::string result;
  AppendPrintable(result, text);
  return result;
}

std::string Lower(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {trimmed.data(), trimmed.size()};
}

std::string ShellWord(const std::string& text) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("/:._-%").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, plain)) return text;
  if (std::ranges::none_of(text, Unprintable))
    return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
  // Not every shell has $'...'.
  std::string format;
  for (const char c : text) {
    const bool stays = plain(c) && c != '%' && (c != '-' || !format.empty());
    format += stays ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return "\"$(printf '" + format + "')\"";
}

absl::StatusOr<std::int64_t> ParseInteger(std::string_view text) {
  std::int64_t value = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &value)) {
    return Invalid("'{}' is not a whole number", text);
  }
  return value;
}

absl::StatusOr<bool> ParseBool(std::string_view text) {
  const std::string word = Lower(text);
  bool value = word == "on";
  if (value || word == "off" || absl::SimpleAtob(word, &value)) return value;
  return Invalid("'{}' is neither true nor false", text);
}

absl::StatusOr<std::uint64_t> ParseSize(std::string_view text) {
  constexpr double kLargest = 1e15;
  double number = 0;
  const auto [rest, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const auto unit = SizeOfUnit(Trim({rest, text.end()}));
  const double bytes = number * static_cast<double>(unit.value_or(0));
  if (error != std::errc() || !unit || !std::isfinite(bytes) || bytes < 0 || bytes > kLargest) {
    return Invalid("'{}' is not a size such as 16Mi or 16777216", text);
  }
  return static_cast<std::uint64_t>(bytes);
}

absl::StatusOr<Duration> ParseDuration(std::string_view text) {
  absl::Duration value;
  if (!absl::ParseDuration(Lower(text), &value) || value < absl::ZeroDuration() ||
      value > absl::Hours(24 * 365)) {
    return Invalid("'{}' is not a duration such as 10s or 1m30s, of at most a year", text);
  }
  return absl::ToChronoNanoseconds(value);
}

std::optional<Time> ParseTime(const std::string& rfc3339) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, rfc3339, &time, nullptr)) return std::nullopt;
  // Kubernetes writes the epoch for a container that never ran.
  if (time <= absl::UnixEpoch()) return std::nullopt;
  return absl::ToChronoTime(time);
}

std::string FormatSize(std::uint64_t bytes) {
  for (const Unit& unit : kBinaryUnits) {
    if (bytes != 0 && bytes % unit.size == 0) {
      return fmt::format("{}{}", bytes / unit.size, unit.name);
    }
  }
  return std::to_string(bytes);
}

std::string FormatDuration(Duration duration) {
  return absl::FormatDuration(absl::FromChrono(duration));
}

std::string FormatTime(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

std::string HumanSize(std::uint64_t bytes) {
  for (const Unit& unit : kBinaryUnits) {
    if (bytes >= unit.size) {
      return fmt::format("{:.1f} {}B", static_cast<double>(bytes) / static_cast<double>(unit.size),
                         unit.name);
    }
  }
  return fmt::format("{} B", bytes);
}

std::string HumanAge(Time then, Time now) {
  constexpr std::array<Unit, 3> kUnits{{{"day", 86400}, {"hour", 3600}, {"minute", 60}}};
  if (then > now) return "in the future";
  using std::chrono::seconds;
  const auto age = static_cast<std::uint64_t>(
      (std::chrono::floor<seconds>(now) - std::chrono::floor<seconds>(then)).count());
  for (const Unit& unit : kUnits) {
    if (age >= unit.size) return Count(age / unit.size, unit.name) + " ago";
  }
  return Count(age, "second") + " ago";
}

std::string Count(std::uint64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('x') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

}  // namespace base
