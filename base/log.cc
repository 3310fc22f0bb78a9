#include "base/log.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <array>
#include <atomic>

#include "base/json.h"
#include "base/stderr.h"
#include "base/text.h"

namespace base {
namespace {

std::atomic<LogFormat> log_format = LogFormat::kText;
std::atomic<Severity> log_level = Severity::kInfo;

std::function<void(std::string_view)> details_to;

std::string TextValue(const std::string& value) {
  const std::string escaped = absl::CHexEscape(value);
  const bool bare = !value.empty() && escaped.find_first_of(" =\\") == std::string::npos;
  return bare ? value : fmt::format("\"{}\"", escaped);
}

std::string Line(Severity severity, std::string_view message, const LogFields& fields) {
  constexpr std::array<std::string_view, 4> kSeverities{"debug", "info", "warning", "error"};
  const std::string_view level = kSeverities.at(static_cast<std::size_t>(severity));
  const std::string time = FormatTime(std::chrono::system_clock::now());
  std::string line;
  if (log_format == LogFormat::kJson) {
    Json record{{"time", time}, {"level", level}, {"msg", message}};
    for (const auto& [key, value] : fields) record[std::string(key)] = value;
    line = Dump(record);
  } else {
    line = fmt::format("{} {} {}", time, level, Printable(message));
    for (const auto& [key, value] : fields) line += fmt::format(" {}={}", key, TextValue(value));
  }
  return line + '\n';
}

}  // namespace

void ConfigureLog(LogFormat format, Severity least) {
  log_format = format;
  log_level = least;
}

void DivertDetails(std::function<void(std::string_view line)> to) { details_to = std::move(to); }

void LogDetail(std::string_view message, const LogFields& fields) {
  if (!details_to) return Log(Severity::kInfo, message, fields);
  details_to(Line(Severity::kInfo, message, fields));
}

void Log(Severity severity, std::string_view message, const LogFields& fields) {
  if (severity < log_level) return;
  static std::atomic<std::size_t> lost = 0;
  const std::size_t before = lost.exchange(0);
  const std::string gap =
      before == 0
          ? ""
          : Line(Severity::kWarning,
                 Count(before, "log line") + " dropped, because nothing was reading the log", {});
  if (!WriteStderr(gap + Line(severity, message, fields))) lost += before + 1;
}

}  // namespace base
