// Marks the placeholders of Jinja, Go and Terraform templates. Nothing is rendered.
#include "guard/audit/readers.h"

namespace guard::audit {

Masked MaskTemplate(std::string_view text) {
  const std::string tag = R"((?:\{\{(?:[^{}]|\{\})*\}\}|\{%[^{}]*%\}|%\{[^{}]*\}|\{#[^{}]*#\}))";
  const std::string start = R"((?:\{\{|\{%|%\{)[-+~\s]*)";
  const RE2& opens = Pattern(start + R"((if|for|range|with|define|block|macro)\b)");
  const RE2& closes = Pattern(start + R"(end(if|for|with|block|macro)?\b)");
  const RE2& prints_nothing =
      Pattern(R"(\{#|)" + start + R"(((else|elif|set|ansible_managed)\b|/\*))");
  constexpr auto kDeciding =
      R"((?i)terminated.?pod|controller|ExecStart|Environment|\b(command|args|value):|^[ '"-]*\d+\W*$)";
  if (!Holds(text, start)) return {std::string(text)};
  Masked masked;
  int depth = 0;
  for (auto& [line, number, source, node, list] : Split(text, '\n')) {
    if (masked.first_line == 0 && Holds(line, start)) masked.first_line = number;
    std::string scratch = line;
    const int opened = RE2::GlobalReplace(&scratch, opens, "");
    const int closed = RE2::GlobalReplace(&scratch, closes, "");
    // A line of its own may become keys or items, so it must not join the scalar above.
    const bool prints = opened + closed == 0 && !RE2::PartialMatch(line, prints_nothing);
    RE2::Replace(&line, Pattern(R"(^(\s*))" + tag + R"(\s*$)"),
                 prints ? fmt::format("\\1\x1a{}:", number) : "\\1#");
    RE2::GlobalReplace(&line, Pattern(tag), "\x1a");
    if (depth + opened > 0 && masked.deciding_line == 0 && Holds(line, kDeciding))
      masked.deciding_line = number;
    depth = std::max(depth + opened - closed, 0);
    masked.text += line + "\n";
  }
  return masked;
}

}  // namespace guard::audit
