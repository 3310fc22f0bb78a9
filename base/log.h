// The log, on stderr: one line an event, whatever bytes its fields hold.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace base {

enum class LogFormat : std::uint8_t { kText, kJson };
enum class Severity : std::uint8_t { kDebug, kInfo, kWarning, kError };
using LogFields = std::vector<std::pair<std::string_view, std::string>>;

// Lines that are less severe than `least` are left out.
void ConfigureLog(LogFormat format, Severity least);
void Log(Severity severity, std::string_view message, const LogFields& fields = {});
// A line of the severity kInfo that nobody need read as it comes.
void LogDetail(std::string_view message, const LogFields& fields);
// From now on `to` gets those in place of stderr, at any level. Call it before other threads log.
void DivertDetails(std::function<void(std::string_view line)> to);

}  // namespace base
