// Writing for a person: colour, tables, progress.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "guard/rules/pressure.h"
#include "guard/settings.h"

namespace guard::output {

// To stdout. main() reports a failure.
void Write(std::string_view text);

// To stderr: why the job, or a part of it, could not be done.
void Complain(std::string_view why);

enum class Style : std::uint8_t { kBold, kGood, kWarning, kBad };
Style StyleOf(Level level);

// Plain unless stdout is a terminal and NO_COLOR is unset.
std::string Paint(Style style, std::string_view text);

// "[#########...........]  45%   7.2 MiB of 16.0 MiB"
std::string Gauge(std::uint64_t bytes, const Watermarks& marks);

// A command line to paste, aimed at the node that this one was. A flag of `command` itself wins.
std::string CommandLine(std::string_view command, const Settings& settings);
// The same for a terminal.
std::string Suggest(std::string_view command, const Settings& settings);

// `text` made printable, in lines of at most 100 columns. The first starts with `lead`, and the
// others with as many spaces. A command in it stays on one line, so that it can be pasted.
std::string Wrap(std::string_view text, std::string_view lead = "");

// "ok", "high" or "over the limit": alone, "over" reads as "finished".
std::string_view InWords(std::string_view level);

// For an item without a namespace, or a pod without a node.
std::string_view NameOrNone(std::string_view name);

// Left-aligned columns. Every cell is made printable.
class Table {
 public:
  explicit Table(std::span<const std::string_view> headings);
  Table(std::initializer_list<std::string_view> headings) : Table(std::span(headings)) {}
  void Add(std::span<const std::string_view> cells);
  void Add(std::initializer_list<std::string_view> cells) { Add(std::span(cells)); }
  void Print(std::string_view indent = "") const { Render(indent, Write); }
  [[nodiscard]] std::string Text(std::string_view indent) const;

 private:
  void Render(std::string_view indent, absl::FunctionRef<void(std::string_view)> write) const;

  std::vector<std::size_t> widths_;
  std::vector<std::string> rows_;  // A tab ends each cell: printable text has none.
};

// One line on stderr that is rewritten in place. Silent unless stderr is a terminal.
class Progress {
 public:
  static bool Visible();
  void Say(std::string_view text);
  void Show(std::string_view what, std::size_t done, std::size_t total, std::string_view time);
  void Clear();

 private:
  std::size_t shown_ = 0;
};

}  // namespace guard::output
