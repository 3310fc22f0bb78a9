#include "guard/logs/entry.h"

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "guard/kube/objects.h"

namespace guard::logs {
namespace {

std::optional<Entry> ParseDockerEntry(std::string_view line) {
  kube::Fields fields{"/time", "/log"};
  if (!kube::VisitJson(std::string(line), fields).ok()) return std::nullopt;
  const std::optional<base::Time> time = base::ParseTime(fields["/time"]);
  return time ? std::optional(Entry{*time, fields["/log"]}) : std::nullopt;
}

}  // namespace

std::optional<Entry> ParseEntry(std::string_view line) {
  if (line.starts_with('{')) return ParseDockerEntry(line);
  // The time, the stream, the tags and the text.
  const std::vector<absl::string_view> parts =
      absl::StrSplit(absl::string_view(line.data(), line.size()), absl::MaxSplits(' ', 3));
  if (parts.size() < 4 || (parts[1] != "stdout" && parts[1] != "stderr")) return std::nullopt;
  const std::optional<base::Time> time = base::ParseTime(std::string(parts[0]));
  if (!time) return std::nullopt;
  Entry entry{*time, std::string(parts[3])};
  const bool partial = parts[2].substr(0, parts[2].find(':')) == "P";
  if (partial && entry.text.ends_with('\n')) entry.text.pop_back();
  return entry;
}

std::string ForTerminal(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto byte = [&](std::size_t i) {
      return i < text.size() ? static_cast<unsigned char>(text[i]) : 0xFF;
    };
    const bool ends_line = text.front() == '\n' || text.starts_with("\r\n");
    const bool control = (byte(0) < ' ' && byte(0) != '\t' && !ends_line) || byte(0) == 0x7F;
    // U+0080 to U+009F are controls too.
    const bool wide_control = byte(0) == 0xC2 && byte(1) >= 0x80 && byte(1) < 0xA0;
    const std::string_view next = text.substr(0, wide_control ? 2 : 1);
    if (control || wide_control) {
      base::AppendPrintable(shown, next);
    } else {
      shown += next;
    }
    text.remove_prefix(next.size());
  }
  return shown;
}

}  // namespace guard::logs
