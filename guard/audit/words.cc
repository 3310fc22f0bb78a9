#include "guard/audit/words.h"

#include <algorithm>
#include <map>
#include <sstream>

namespace guard::audit {

const RE2& Pattern(std::string_view expression) {
  static std::map<std::string, const RE2, std::less<>> compiled;
  if (const auto found = compiled.find(expression); found != compiled.end()) return found->second;
  return compiled.try_emplace(std::string(expression), expression, RE2::Latin1).first->second;
}

void ForEachPart(std::string_view text, char separator, const std::function<void(Word)>& visit) {
  std::istringstream stream{std::string(text)};
  for (Word part{.line = 1}; std::getline(stream, part.text, separator); ++part.line) visit(part);
}

Command Split(std::string_view text, char separator) {
  Command parts;
  ForEachPart(text, separator, [&](Word part) { parts.push_back(std::move(part)); });
  return parts;
}

std::vector<Command> SplitScript(const Word& script, Syntax syntax) {
  // Blanks and comments, then a word, then what ends a command.
  constexpr auto kShell =
      R"re((?s)((?:[ \t\r<>]|\\\r?\n|#[^\n]*)*))re"
      R"re(((?:'[^']*'|"(?:\\.|[^"\\])*"|\\\r?.|\$\([^()]*\)|[^ \t\r\n;&|()<>])*)([\n;&|()]?))re";
  constexpr auto kSystemd =
      R"re((?s)((?:[ \t\r]|\\\r?\n)*)((?:'[^']*'|"(?:\\.|[^"\\])*"|\\\r?.|[^ \t\r\n])*)(\n?))re";
  const RE2& token = Pattern(syntax == Syntax::kShell ? kShell : kSystemd);
  // A block scalar's text starts below its mark. Any other scalar's lines are not the file's.
  const bool block = script.node != nullptr && script.node->block;
  const char line_end = block || script.node == nullptr ? '\n' : '\0';
  std::vector<Command> commands(1);
  Word word{"", script.line + (block ? 1 : 0), script.source, nullptr, script.list};
  re2::StringPiece rest = script.text;
  std::size_t count = 0;
  for (std::string gap, end; !rest.empty() && RE2::Consume(&rest, token, &gap, &word.text, &end);) {
    word.line += static_cast<int>(std::ranges::count(gap, line_end));
    if (++count > kMostWords) std::tie(word.text, rest) = std::pair("${over 10000 words}", "");
    if (!word.text.empty()) {
      std::string& text = commands.back().emplace_back(word).text;
      RE2::GlobalReplace(&text, Pattern(R"('([^']*)'|\\\r?\n|\\(.)|")"), R"(\1\2)");
    }
    word.line += static_cast<int>(std::ranges::count(word.text + end, line_end));
    if (!end.empty() && !commands.back().empty()) commands.emplace_back();
  }
  return commands;
}

Command SplitWords(const Word& script, Command words, Syntax syntax) {
  for (const Command& each : SplitScript(script, syntax))
    words.insert(words.end(), each.begin(), each.end());
  return words;
}

}  // namespace guard::audit
