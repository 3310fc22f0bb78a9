// Files that describe the command line. Each is written from the tables of commands and options.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "guard/cli/commands.h"

namespace describe {

using guard::cli::CommandInfo;
using guard::cli::Option;

std::string ManPage();
std::string BashCompletion();
std::string ZshCompletion();
std::string DefaultConfig();
std::string FlagTables();

// A place on the command line: the top, or after a command.
struct Context {
  std::string path;  // Such as "inspect pods"; empty at the top.
  std::vector<const CommandInfo*> children;
  std::vector<const Option*> options;
  bool takes_files = false;
};

std::vector<Context> Contexts();
std::string PathOf(const CommandInfo& command);

// What an option's value may be, as far as a shell can offer it.
struct Values {
  bool files = false;
  std::vector<std::string> words;
};

Values ValuesOf(const Option& option);

inline bool IsSwitch(const Option& option) {
  return option.binding.type == guard::cli::Binding::Type::kSwitch;
}

}  // namespace describe
