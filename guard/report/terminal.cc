#include "guard/report/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdio>
#include <numeric>

#include "base/file.h"
#include "base/stderr.h"
#include "base/text.h"
#include "base/threads.h"

namespace guard::report {
namespace {

std::string Bar(std::uint64_t part, std::uint64_t whole, std::uint64_t width = 30) {
  const std::uint64_t filled = std::min(width, part * width / std::max<std::uint64_t>(whole, 1));
  return fmt::format("[{}{}]", std::string(filled, '#'), std::string(width - filled, '.'));
}

std::string_view OrDash(std::string_view cell) { return cell.empty() ? "-" : cell; }

}  // namespace

void Write(std::string_view text) {
  // On a terminal, what was logged before must appear before.
  static std::once_flag first;
  std::call_once(first, base::FlushStderr, std::chrono::seconds(1));
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void WriteBlocks(std::size_t count, const std::function<void(std::size_t, std::string&)>& format) {
  base::Mutex mutex;
  std::condition_variable_any turn;
  std::size_t written = 0;
  base::ParallelFor(count, 2, [&](std::size_t i) {
    thread_local std::string text;
    text.clear();
    format(i, text);
    const base::Lock lock(mutex);
    turn.wait(mutex, [&] { return written == i; });
    Write(text);
    ++written;
    turn.notify_one();
  });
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

std::string_view NameOrNone(std::string_view name) { return name.empty() ? "(none)" : name; }

void Columns::Fit(Cells cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) Widen(i, base::PrintableLength(cells[i]));
}

void Columns::FitUnread(Cells cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) Widen(i, cells[i].size());
}

void Columns::Widen(std::size_t column, std::size_t length) {
  // One enormous name must not pad every other row to its length.
  constexpr std::size_t kWidest = 256;
  if (length > widths_[column]) widths_[column] = std::min(length, kWidest);
}

// False, and `out` as it was, if a cell is too wide or needs an escape.
bool Columns::AppendPlain(std::string& out, Cells cells) const {
  const std::size_t start = out.size();
  out.append(std::reduce(widths_.begin(), widths_.end() - 1) + kGap * (cells.size() - 1) +
                 OrDash(cells.back()).size(),
             ' ');
  char* at = &out[start];
  const auto put = [&](std::string_view cell) { OrDash(cell).copy(at, std::string_view::npos); };
  std::size_t i = 0;
  for (; i + 1 < cells.size() && cells[i].size() <= widths_[i]; at += widths_[i++] + kGap)
    put(cells[i]);
  const bool fits = i + 1 == cells.size();
  if (fits) put(cells.back());
  const bool plain = fits && base::AllPrintable(std::string_view(out).substr(start));
  if (!plain) out.resize(start);
  return plain;
}

void Columns::Append(std::string& out, Cells cells) const {
  if (AppendPlain(out, cells)) return;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t end = out.size() + widths_[i];
    base::AppendPrintable(out, OrDash(cells[i]));
    if (i + 1 < cells.size()) out.resize(std::max(end, out.size()) + kGap, ' ');
  }
}

Table::Table(std::span<const std::string_view> headings) : columns_(headings.size()) {
  Add(headings);
}

void Table::Add(std::span<const std::string_view> cells) {
  columns_.Fit(cells);
  rows_.emplace_back(cells.begin(), cells.end());
}

void Table::Print(std::string_view indent) const {
  for (const std::vector<std::string>& row : rows_) {
    std::string line(indent);
    columns_.Append(line, std::vector<std::string_view>(row.begin(), row.end()));
    Write((&row == rows_.data() ? Paint(Style::kBold, line) : line) + '\n');
  }
}

void Progress::Say(std::string_view text) {
  static const bool kTerminal = isatty(STDERR_FILENO) != 0;
  if (!kTerminal) return;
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

}  // namespace guard::report
