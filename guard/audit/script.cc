#include "guard/audit/script.h"

namespace guard::audit {
namespace {

class Splitter {
 public:
  Splitter(std::string_view script, int line) : rest_(script), line_(line) {}

  std::vector<Command> Run() {
    while (!rest_.empty()) {
      const char c = Take();
      if (c == '\\') {
        Escaped();
      } else if (c == '\'' || c == '"') {
        Quoted(c);
      } else if (c == '$' && rest_.starts_with('(')) {
        Text() += c;
        while (!rest_.empty() && !Text().ends_with(')')) Text() += Take();
      } else if (c == '#' && !in_word_) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (std::string_view("\n;&|()").find(c) != std::string_view::npos) {
        in_word_ = false;
        if (!commands_.back().empty()) commands_.emplace_back();
      } else if (std::string_view(" \t\r<>").find(c) != std::string_view::npos) {
        in_word_ = false;
      } else {
        Text() += c;
      }
    }
    return std::move(commands_);
  }

 private:
  char Take() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '\n') ++line_;
    return c;
  }

  std::string& Text() {
    if (!std::exchange(in_word_, true)) commands_.back().push_back({.text = "", .line = line_});
    return commands_.back().back().text;
  }

  void Escaped() {
    if (rest_.starts_with("\r\n")) Take();
    if (rest_.empty()) return;
    if (const char c = Take(); c != '\n') Text() += c;
  }

  void Quoted(char quote) {
    Text();
    while (!rest_.empty()) {
      const char c = Take();
      if (c == quote) return;
      if (c == '\\' && quote == '"') {
        Escaped();
      } else {
        Text() += c;
      }
    }
  }

  std::string_view rest_;
  int line_;
  bool in_word_ = false;
  std::vector<Command> commands_{Command()};
};

}  // namespace

std::vector<Command> SplitScript(std::string_view script, int first_line) {
  return Splitter(script, first_line).Run();
}

}  // namespace guard::audit
