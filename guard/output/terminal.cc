#include "guard/output/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <mutex>
#include <numeric>

#include "base/file.h"
#include "base/stderr.h"
#include "base/text.h"

namespace guard::output {
namespace {

std::string Bar(std::uint64_t part, std::uint64_t whole, std::uint64_t width = 30) {
  const std::uint64_t filled = std::min(width, part * width / std::max<std::uint64_t>(whole, 1));
  return fmt::format("[{}{}]", std::string(filled, '#'), std::string(width - filled, '.'));
}

// The next word, or the whole of a command: one in quotes, or one from a colon to the end of its
// sentence. Its first half alone might lack a --dry-run.
std::string_view Unbreakable(std::string_view text, bool after_colon) {
  const bool quoted = text.starts_with('\'');
  const std::string_view start = text.substr(quoted ? 1 : 0);
  if (!start.starts_with("kubectl ") && !start.starts_with("cri-guard "))
    return text.substr(0, text.find(' '));
  if (quoted) return text.substr(0, text.find(' ', text.find('\'', 1)));
  return text.substr(0, text.find(' ', after_colon ? text.find(". ") : 0));
}

}  // namespace

void Write(std::string_view text) {
  // On a terminal, what was logged before must appear before.
  static std::once_flag first;
  std::call_once(first, base::FlushStderr, std::chrono::seconds(1));
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void Complain(std::string_view why) {
  base::WriteStderr(fmt::format("cri-guard: {}\n", base::Printable(why)));
}

Style StyleOf(Level level) {
  constexpr std::array kStyles{Style::kGood, Style::kWarning, Style::kBad};
  return kStyles.at(static_cast<std::size_t>(level));
}

std::string Paint(Style style, std::string_view text) {
  constexpr std::array<std::string_view, 4> kCodes{"1", "32", "1;33", "1;31"};
  static const bool kColour = isatty(STDOUT_FILENO) != 0 && base::Environment("NO_COLOR").empty() &&
                              base::Environment("TERM") != "dumb";
  if (!kColour) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(style)), text);
}

std::string Gauge(std::uint64_t bytes, const Watermarks& marks) {
  const double percent = 100.0 * static_cast<double>(bytes) / static_cast<double>(marks.limit);
  return fmt::format("{} {:5.1f}%  {} of {}",
                     Paint(StyleOf(LevelOf(bytes, marks)), Bar(bytes, marks.limit)), percent,
                     base::HumanSize(bytes), base::HumanSize(marks.limit));
}

std::string CommandLine(std::string_view command, const Settings& settings) {
  std::string line = fmt::format("cri-guard {}", command);
  for (const auto& [name, value] : settings.repeated_flags) {
    if (command.find(fmt::format(" --{} ", name)) == std::string_view::npos)
      line += fmt::format(" --{}={}", name, base::ShellWord(value));
  }
  return line;
}

std::string Suggest(std::string_view command, const Settings& settings) {
  return Paint(Style::kBold, base::Printable(CommandLine(command, settings)));
}

std::string Wrap(std::string_view text, std::string_view lead) {
  constexpr std::size_t kColumns = 100;
  const std::string printable = base::Printable(text);
  std::string lines(lead);
  std::size_t column = lead.size();
  for (std::string_view rest = printable; !rest.empty();) {
    const std::string_view word = Unbreakable(rest, lines.ends_with(':'));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    if (column > lead.size() && column + 1 + word.size() > kColumns) {
      lines.append("\n").append(column = lead.size(), ' ');
    } else if (column > lead.size()) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += word.size();
  }
  return lines + "\n";
}

std::string_view InWords(std::string_view level) {
  return level == Name(Level::kOver) ? "over the limit" : level;
}

std::string_view NameOrNone(std::string_view name) { return name.empty() ? "(none)" : name; }

Table::Table(std::span<const std::string_view> headings) : widths_(headings.size()) {
  Add(headings);
}

void Table::Add(std::span<const std::string_view> cells) {
  // One enormous name must not pad every other row to its length.
  constexpr std::size_t kWidest = 256;
  std::string& row = rows_.emplace_back();
  row.reserve(std::reduce(widths_.begin(), widths_.end(), widths_.size()));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t start = row.size();
    base::AppendPrintable(row, cells[i].empty() ? "-" : cells[i]);
    widths_[i] = std::max(widths_[i], std::min(row.size() - start, kWidest));
    row += '\t';
  }
}

std::string Table::Text(std::string_view indent) const {
  std::string text;
  Render(indent, [&](std::string_view part) { text += part; });
  return text;
}

void Table::Render(std::string_view indent, absl::FunctionRef<void(std::string_view)> write) const {
  constexpr std::size_t kGap = 3;
  std::string line;
  for (const std::string& row : rows_) {
    line = indent;
    std::string_view rest = row;
    for (std::size_t i = 0; !rest.empty(); ++i) {
      const std::string_view cell = rest.substr(0, rest.find('\t'));
      rest.remove_prefix(cell.size() + 1);
      line += cell;
      if (!rest.empty()) line.append(widths_[i] - std::min(widths_[i], cell.size()) + kGap, ' ');
    }
    write(&row == rows_.data() ? Paint(Style::kBold, line) : line);
    write("\n");
  }
}

bool Progress::Visible() {
  static const bool kTerminal = isatty(STDERR_FILENO) != 0;
  return kTerminal;
}

void Progress::Say(std::string_view text) {
  if (!Visible()) return;
  base::WriteStderr(fmt::format("\r{:{}}\r", text, std::max<std::size_t>(shown_, 1)));
  shown_ = text.size();
}

void Progress::Show(std::string_view what, std::size_t done, std::size_t total,
                    std::string_view time) {
  Say(fmt::format("{} {} {}/{}{}", what, Bar(done, total, /*width=*/20), done, total, time));
}

void Progress::Clear() {
  if (shown_ > 0) Say("");
}

}  // namespace guard::output
