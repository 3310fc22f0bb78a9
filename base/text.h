// Quantities and untrusted names, to and from text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"

namespace base {

// `text` with every byte that is not printable ASCII written as \xNN.
std::string Printable(std::string_view text);
void AppendPrintable(std::string& out, std::string_view text);
std::string Lower(std::string_view text);
std::string_view Trim(std::string_view text);
// Takes `prefix` off `text`, if it starts with that.
inline bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}
// Quoted where a shell needs that. It is printable, whatever bytes it stands for.
std::string ShellWord(const std::string& text);

absl::StatusOr<std::int64_t> ParseInteger(std::string_view text);
absl::StatusOr<bool> ParseBool(std::string_view text);
// A Kubernetes quantity of bytes: 16777216, 16Mi, 1.5Gi, 16M.
absl::StatusOr<std::uint64_t> ParseSize(std::string_view text);
// A Go duration that is not negative: 10s, 1m30s.
absl::StatusOr<Duration> ParseDuration(std::string_view text);
std::optional<Time> ParseTime(const std::string& rfc3339);

// The exact forms, which the parsers above read back.
std::string FormatSize(std::uint64_t bytes);
std::string FormatDuration(Duration duration);
std::string FormatTime(Time time);

// Rounded for people: "15.2 MiB", "3 hours ago", "1 pod".
std::string HumanSize(std::uint64_t bytes);
std::string HumanAge(Time then, Time now);
std::string Count(std::uint64_t count, std::string_view noun);

}  // namespace base
