#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "packaging/describe/describe.h"

namespace describe {
namespace {

// For use between single quotes, in a specification of _arguments or _describe.
std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(std::string(text),
                             {{"'", "'\\''"}, {":", "\\:"}, {"[", "\\["}, {"]", "\\]"}});
}

std::string Action(const Option& option) {
  const Values values = ValuesOf(option);
  const std::string words = fmt::format("({})", fmt::join(values.words, " "));
  if (values.words.empty()) return values.files ? "_files" : " ";
  if (!values.files) return words;
  // The space keeps _arguments from adding options of its own.
  return Escaped(fmt::format(R"( _alternative "words:word:{}" files:file:_files)", words));
}

std::vector<std::string> Specifications(const Context& context) {
  std::vector<std::string> lines{"'(- *)'{-h,--help}'[Print the help]'"};
  if (context.path.empty()) lines.emplace_back("'(- *)--version[Print the version]'");
  for (const Option* option : context.options) {
    const bool repeats = option->binding.type == guard::cli::Binding::Type::kList;
    std::string rest = fmt::format("[{}]", Escaped(option->help));
    if (!IsSwitch(*option)) {
      rest += fmt::format(":{}:{}", Escaped(option->binding.value_name), Action(*option));
    }
    lines.push_back(fmt::format("'{}--{}{}{}'", repeats ? "*" : "", option->name,
                                IsSwitch(*option) ? "" : "=", rest));
    if (option->letter != '\0') {
      lines.push_back(fmt::format("'-{}{}{}'", option->letter, IsSwitch(*option) ? "" : "+", rest));
    }
  }
  if (context.takes_files) lines.emplace_back("'*:file:_files'");
  if (!context.children.empty()) lines.emplace_back("': :->command' '*:: :->rest'");
  return lines;
}

std::string Function(const Context& context) {
  const std::string name = absl::StrReplaceAll(
      context.path.empty() ? "_cri-guard" : "_cri-guard " + context.path, {{" ", "_"}});
  const std::string arguments =
      fmt::format("  _arguments -S \\\n    {}", fmt::join(Specifications(context), " \\\n    "));
  if (context.children.empty()) return fmt::format("{}() {{\n{}\n}}\n\n", name, arguments);
  std::string commands;
  for (const CommandInfo* child : context.children) {
    commands += fmt::format("    '{}:{}'\n", child->name, Escaped(child->help));
  }
  return fmt::format(R"({0}() {{
  local context state state_descr line
  local -A opt_args
  local -a subcommands=(
{1}  )
{2} && return
  case $state in
    command) _describe command subcommands ;;
    rest) (($+functions[{0}_$line[1]])) && {0}_$line[1] ;;
  esac
}}

)",
                     name, commands, arguments);
}

}  // namespace

std::string ZshCompletion() {
  std::string script = "#compdef cri-guard\n\n";
  for (const Context& context : Contexts()) script += Function(context);
  return script + "_cri-guard \"$@\"\n";
}

}  // namespace describe
