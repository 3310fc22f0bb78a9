#include "guard/output/diff.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

#include "base/plain_text.h"
#include "base/text.h"

namespace guard::output {
namespace {

std::vector<std::string> PrintableLines(const std::string& text) {
  std::vector<std::string> lines = absl::StrSplit(base::PlainText(text), '\n');
  if (lines.back().empty()) lines.pop_back();
  std::ranges::transform(lines, lines.begin(), base::Printable);
  return lines;
}

}  // namespace

std::string Diff(const std::string& before, const std::string& after, const std::string& source) {
  const std::vector<std::string> old_lines = PrintableLines(before);
  const std::vector<std::string> new_lines = PrintableLines(after);
  const auto [old_first, new_first] = std::ranges::mismatch(old_lines, new_lines);
  const auto [old_last, new_last] =
      std::mismatch(old_lines.rbegin(), std::reverse_iterator(old_first), new_lines.rbegin(),
                    std::reverse_iterator(new_first));
  constexpr std::ptrdiff_t kContext = 3;
  const std::ptrdiff_t above = std::min(kContext, old_first - old_lines.begin());
  const std::ptrdiff_t below = std::min(kContext, old_lines.end() - old_last.base());
  std::string diff = fmt::format("--- {0}\n+++ {0}\n@@ -{1},{2} +{1},{3} @@\n",
                                 base::Printable(source), old_first - old_lines.begin() - above + 1,
                                 old_last.base() - old_first + above + below,
                                 new_last.base() - new_first + above + below);
  const auto add = [&](char mark, auto first, auto last) {
    for (; first != last; ++first) diff += fmt::format("{}{}\n", mark, *first);
  };
  add(' ', old_first - above, old_first);
  add('-', old_first, old_last.base());
  add('+', new_first, new_last.base());
  add(' ', old_last.base(), old_last.base() + below);
  return diff;
}

}  // namespace guard::output
