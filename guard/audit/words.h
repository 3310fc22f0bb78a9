// Matches text, and splits it into lines, commands and words. Nothing is expanded or run.
#pragma once

#include <re2/re2.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/yaml.h"

namespace guard::audit {

// A regular expression over bytes, compiled at its first use.
const RE2& Pattern(std::string_view expression);
inline bool Is(std::string_view text, std::string_view expression) {
  return RE2::FullMatch(text, Pattern(expression));
}
inline bool Holds(std::string_view text, std::string_view expression) {
  return RE2::PartialMatch(text, Pattern(expression));
}

struct Word {
  std::string text;
  int line = 0;
  std::string source;                // Empty for the file that is being read.
  const base::Yaml* node = nullptr;  // The scalar that ends in this text, while its tree lasts.
  std::string list;  // The key that it was given under, which a later file may replace.
};
using Command = std::vector<Word>;
inline constexpr std::size_t kMostWords = 10'000;  // Beyond these, a command has no verdict.

inline Word WordOf(const base::Yaml& scalar, std::string_view list = "") {
  return {std::string(scalar.text()), scalar.line, "", &scalar, std::string(list)};
}

// Each part has its number, from 1, as its line. A Word is large, so do not store a file's lines.
void ForEachPart(std::string_view text, char separator, const std::function<void(Word)>& visit);
Command Split(std::string_view text, char separator);

// To systemd, "#", ";", "|" and ">" are characters like any other.
enum class Syntax : std::uint8_t { kShell, kSystemd };
std::vector<Command> SplitScript(const Word& script, Syntax syntax = Syntax::kShell);
// Appends the words of all its commands.
Command SplitWords(const Word& script, Command words = {}, Syntax syntax = Syntax::kShell);

}  // namespace guard::audit
