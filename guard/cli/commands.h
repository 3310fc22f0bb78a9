// The commands. Each is in the file of its name.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "guard/cli/options.h"
#include "guard/rules/pressure.h"

namespace guard::cli {

// A command that could not do its job returns an error instead, which is status 2.
enum class Exit : std::uint8_t { kWell = 0, kFinding = 1, kFailed = 2 };

inline Exit ExitFor(Level level, bool any_finding) {
  return level == Level::kOk && !any_finding ? Exit::kWell : Exit::kFinding;
}

struct Invocation {
  Settings settings;
  Flags flags;
  std::vector<std::string> operands;
};

using Result = absl::StatusOr<Exit>;

Result Inspect(const Invocation& invocation);
Result InspectContainers(const Invocation& invocation);
Result InspectPods(const Invocation& invocation);
Result InspectTerminated(const Invocation& invocation);
Result Prune(const Invocation& invocation);
Result Run(const Invocation& invocation);
Result ShowStatus(const Invocation& invocation);
Result Logs(const Invocation& invocation);
Result Fleet(const Invocation& invocation);
Result Weigh(const Invocation& invocation);
Result Audit(const Invocation& invocation);
Result ClearCondition(const Invocation& invocation);
Result CheckConfig(const Invocation& invocation);

struct CommandInfo {
  std::string_view parent;
  std::string_view name;
  Command command;
  Result (*run)(const Invocation&);
  std::string_view help;
  std::string_view examples;
  std::string_view operand;  // "FILE", "ID", "POD" or none.
};

std::span<const CommandInfo> Commands();

}  // namespace guard::cli
