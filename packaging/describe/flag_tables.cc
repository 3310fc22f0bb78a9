#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "packaging/describe/describe.h"

namespace describe {
namespace {

using namespace guard::cli;

constexpr std::string_view kIntroduction =
    R"(<!-- Generated from guard/cli/options.cc by ./dev docs. Do not edit. -->
# Flags

Each flag is also a key of [the configuration file](configuration.md), unless it has a `*`. Its default
is in brackets. `cri-guard COMMAND --help` shows which flags a command takes.
)";

// A flag stands under the first of these that has all its commands.
constexpr auto kSections = std::to_array<std::pair<unsigned, std::string_view>>({
    {kInspectList | kInspectTerminated, "Lists of items"},
    {kRun | kCheckConfig | kStatus, "The daemon"},
    {kPrune | kRun | kCheckConfig | kStatus, "Changing the node"},
    {kFleet | kWeigh, "fleet and weigh"},
    {kLogs, "logs"},
    {kAudit, "audit"},
    {UINT_MAX, "Shared"},
});

std::string Row(const Option& option) {
  const std::string preset = option.binding.get({});
  const std::string row = fmt::format(
      "{}`--{}{}`{}{}", option.letter == '\0' ? "" : fmt::format("`-{}`, ", option.letter),
      option.name, IsSwitch(option) ? "" : "=" + option.binding.value_name, option.key ? "" : "\\*",
      preset.empty() || preset == "false" ? "" : fmt::format(" (`{}`)", preset));
  return fmt::format("| {} | {} |\n", absl::StrReplaceAll(row, {{"|", "\\|"}}), option.help);
}

}  // namespace

std::string FlagTables() {
  std::array<std::string, kSections.size()> rows;
  for (const Option& option : Options()) {
    const auto* section = std::ranges::find_if(
        kSections, [&](const auto& each) { return (option.commands & ~each.first) == 0; });
    rows.at(static_cast<std::size_t>(section - kSections.begin())) += Row(option);
  }
  std::string page(kIntroduction);
  for (const std::size_t i : {6U, 2U, 1U, 0U, 3U, 4U, 5U})
    page += fmt::format("\n## {}\n\n| Flag | Meaning |\n|---|---|\n{}", kSections.at(i).second,
                        rows.at(i));
  return page;
}

}  // namespace describe
