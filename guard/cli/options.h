// The one table of options. The command line, the configuration file and check-config all read it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "guard/settings.h"

namespace guard::cli {

// As bits, so that an option can name the commands that take it.
enum Command : std::uint16_t {
  kInspect = 1,
  kInspectList = 2,
  kPrune = 4,
  kRun = 8,
  kCheckConfig = 16,
  kAudit = 32,
  kClearCondition = 64,
  kInspectTerminated = 128,
  kStatus = 256,
  kFleet = 512,
  kWeigh = 1024,
  kLogs = 2048,
};

// Reads and writes one field of the settings. A list's text is its items, joined by commas.
struct Binding {
  enum class Type : std::uint8_t { kText, kNumber, kSwitch, kList };

  Type type;
  std::string value_name;
  std::function<absl::Status(Settings&, std::string_view)> set;
  std::function<std::string(Settings)> get;
};

struct Option {
  std::string_view name;
  unsigned commands = 0;
  Binding binding;
  std::string_view help;
  bool key = true;  // It may stand in the configuration file.
  char letter = '\0';
};

std::span<const Option> Options();
const Option* FindOption(std::string_view name);

// Option names and their values, as given on the command line.
using Flags = std::map<std::string, std::string, std::less<>>;

}  // namespace guard::cli
