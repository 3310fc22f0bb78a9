#include "base/yaml_events.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/libyaml.h"
#include "base/plain_text.h"

namespace base {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00a0";
constexpr auto kNoBreakFault =
    "this line has a no-break space (U+00A0), as from a web page; type a plain space there";
constexpr auto kOpenQuoteFault = "the quote that opens here is not closed";
constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view View(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

int LineOf(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

// From 1. Empty if there is no such line.
std::string_view LineAt(std::string_view text, int number) {
  for (; number > 1 && text.find('\n') != kNowhere; --number)
    text.remove_prefix(text.find('\n') + 1);
  return number == 1 ? text.substr(0, text.find('\n')) : "";
}

// In a plain word, it stands where a space was meant: beside a dash, a colon or a comment.
bool StandsForSpace(std::string_view plain) {
  const std::string_view word = plain.substr(0, plain.find(' '));
  const std::size_t at = word.find(kNoBreakSpace);
  if (at == kNowhere) return false;
  const std::string_view after = plain.substr(at + kNoBreakSpace.size());
  return at == 0 || word[at - 1] == ':' || word.substr(0, at) == "-" || after.empty() ||
         after.starts_with('#') || after.starts_with(kNoBreakSpace);
}

bool EscapesSlash(std::string_view written) {
  for (auto at = written.find('\\'); at != kNowhere; at = written.find('\\', at + 2)) {
    if (written.substr(at + 1).starts_with('/')) return true;
  }
  return false;
}

YamlFault FaultOf(const yaml_parser_t& parser, std::string_view bytes) {
  const std::string problem = parser.problem == nullptr ? "out of memory" : parser.problem;
  if (parser.error == YAML_READER_ERROR) {
    const auto before = std::ranges::count(bytes.substr(0, parser.problem_offset), '\n');
    return {static_cast<int>(before) + 1, problem + "; save the file as text in UTF-8"};
  }
  const std::string text = PlainText(bytes);
  // The end of the text counts as a line of its own.
  const int last =
      static_cast<int>(std::ranges::count(text, '\n')) + (text.ends_with('\n') ? 0 : 1);
  const int line = std::min(LineOf(parser.problem_mark), last);
  const int began = parser.context == nullptr ? line : std::min(LineOf(parser.context_mark), last);
  const std::string_view context = parser.context == nullptr ? "" : parser.context;
  if (const std::size_t mark = text.find("\n\ufeff"); mark != kNowhere) {
    return {static_cast<int>(std::ranges::count(text.substr(0, mark), '\n')) + 2,
            "this line starts with a byte-order mark, as when two files are joined; remove it"};
  }
  if (context.ends_with("a quoted scalar")) {
    if (problem.find("escape") == kNowhere) return {began, kOpenQuoteFault};
    return {line, fmt::format("{}, within the quote that opens on line {}", problem, began)};
  }
  const std::string_view written = LineAt(text, line);
  if (written.substr(0, written.find_first_not_of(" \t-?:")).find('\t') != kNowhere)
    return {line, "this line is indented with a tab; use spaces"};
  // A parser's context is a whole map or list, which may begin far above. A scanner's is one word.
  for (const int each : {parser.error == YAML_SCANNER_ERROR ? began : line, line}) {
    if (LineAt(text, each).find(kNoBreakSpace) != kNowhere) return {each, kNoBreakFault};
  }
  if (problem.ends_with("any token"))
    return {line, "no value can start with `, @ or %; remove it, or put the value in quotes"};
  if (problem.ends_with("<document start>"))
    return {line, "this text follows a document that has ended; put --- before another one"};
  if (began == line || context.ends_with("key")) return {began, problem};
  return {line, fmt::format("{}, {} from line {}", problem, context, began)};
}

class EventReader {
 public:
  EventReader(std::string_view text, YamlHandler handle) : text_(text), handle_(handle) {}

  void Run() {
    // libyaml compares each of these with all the others, before any event.
    constexpr int kMostTags = 100;
    int tags = 0;
    for (auto at = text_.find("\n%TAG"); at != kNowhere; at = text_.find("\n%TAG", at + 1)) {
      if (++tags > kMostTags)
        throw YamlFault{1, fmt::format("over the limit of {} %TAG lines", kMostTags)};
    }
    LibyamlParser parser(text_);
    for (bool ended = false; !ended;) {
      yaml_event_t event;
      if (yaml_parser_parse(&parser, &event) == 0) throw WithOpenQuote(FaultOf(parser, text_));
      const absl::Cleanup release = [&] { yaml_event_delete(&event); };
      ended = event.type == YAML_STREAM_END_EVENT;
      Read(event);
    }
  }

 private:
  void Read(const yaml_event_t& event) {
    using enum YamlEvent::Kind;
    Yaml node{.line = LineOf(event.start_mark)};
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT:
        if (const auto* version = event.data.document_start.version_directive;
            version != nullptr && version->minor != 1)
          throw YamlFault{node.line, "Kubernetes reads only YAML 1.1; remove the %YAML line"};
        return;
      case YAML_SCALAR_EVENT:
        return ReadScalar(event, node);
      case YAML_ALIAS_EVENT:
        return handle_({kAlias, node, View(event.data.alias.anchor)});
      case YAML_SEQUENCE_START_EVENT:
        node.type = Yaml::Type::kSequence;
        node.flow = event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
        brackets_ += node.flow ? 1 : 0;
        return handle_({kNode, node, View(event.data.sequence_start.anchor)});
      case YAML_MAPPING_START_EVENT:
        node.type = Yaml::Type::kMap;
        node.flow = event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
        brackets_ += node.flow ? 1 : 0;
        return handle_({kNode, node, View(event.data.mapping_start.anchor)});
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        brackets_ = std::max(brackets_ - 1, 0);
        return handle_({kEnd, node});
      default:
        return;
    }
  }

  void ReadScalar(const yaml_event_t& event, Yaml node) {
    const auto& scalar = event.data.scalar;
    std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const std::string_view tag = View(scalar.tag);
    const bool plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    const YamlPlace place{ByteAt(event.start_mark), ByteAt(event.end_mark)};
    if (plain && StandsForSpace(text)) throw YamlFault{node.line, kNoBreakFault};
    // libyaml has learned these since Kubernetes' parser was ported from it.
    if (plain && !tag.empty() && text.empty() && text_.substr(place.end).starts_with(','))
      throw YamlFault{node.line, "a tag needs a space before the comma"};
    if (plain && brackets_ > 0 && text.find('?') != kNowhere)
      throw YamlFault{node.line, "within brackets, a value with a ? needs quotes"};
    if (scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE &&
        EscapesSlash(text_.substr(place.begin, place.end - place.begin)))
      throw YamlFault{node.line, R"(Kubernetes has no escape \/; write /)"};
    std::string decoded;
    if (tag == "tag:yaml.org,2002:binary") {
      if (!absl::Base64Unescape({text.data(), text.size()}, &decoded))
        throw YamlFault{node.line, "a !!binary value is not base64"};
      text = decoded;
    }
    const bool typed = tag == YAML_NULL_TAG || tag == YAML_BOOL_TAG || tag == YAML_INT_TAG ||
                       tag == YAML_FLOAT_TAG;
    node.quoted = !typed && (!plain || !tag.empty());
    node.block =
        scalar.style == YAML_LITERAL_SCALAR_STYLE || scalar.style == YAML_FOLDED_SCALAR_STYLE;
    node.wrapped = event.end_mark.line > event.start_mark.line;
    if (node.wrapped && !plain && !node.block) last_wrapped_ = {node.line, LineOf(event.end_mark)};
    if (node.quoted ||
        !(text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL"))
      node.SetText(text);
    handle_({YamlEvent::Kind::kNode, node, View(scalar.anchor), place});
  }

  // A quote that is not closed runs on to the next one, and the parser fails just after that.
  [[nodiscard]] YamlFault WithOpenQuote(YamlFault fault) const {
    if (last_wrapped_.second != fault.line) return fault;
    return {last_wrapped_.first, kOpenQuoteFault};
  }

  // A mark counts characters. Those of the events never go back.
  std::uint32_t ByteAt(const yaml_mark_t& mark) {
    for (; characters_ < mark.index && byte_ < text_.size(); ++characters_) {
      ++byte_;
      while (byte_ < text_.size() && (text_[byte_] & 0xc0) == 0x80) ++byte_;
    }
    return static_cast<std::uint32_t>(byte_);
  }

  std::string_view text_;
  YamlHandler handle_;
  int brackets_ = 0;  // That are open.
  std::size_t characters_ = 0;
  std::size_t byte_ = text_.starts_with("\ufeff") ? 3 : 0;  // Marks do not count that character.
  std::pair<int, int> last_wrapped_;                        // The lines of a quoted scalar.
};

}  // namespace

void ReadYamlEvents(std::string_view text, YamlHandler handle) { EventReader(text, handle).Run(); }

}  // namespace base
