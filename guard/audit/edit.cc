#include "guard/audit/edit.h"

#include "guard/audit/finding.h"
#include "guard/audit/readers.h"

namespace guard::audit {
namespace {

using base::Yaml;

struct Manifest {
  Yaml::Pointer root;
  Subject subject;
};

// How the tree is meant to differ afterwards.
struct Intent {
  std::map<const Yaml*, std::string> rewritten;
  const Yaml* extended = nullptr;
  std::string appended;
};

absl::Status ByHand(const std::string& source, std::string_view why) {
  return base::Error(absl::StatusCode::kFailedPrecondition, "{}: cannot be edited in place: {}",
                     source, why);
}

absl::StatusOr<Manifest> Parse(const std::string& text, const std::string& source) {
  ASSIGN_OR_RETURN(const auto documents, base::ParseYaml(text, source));
  if (documents.size() != 1 || (*documents[0])["kind"].text != "Pod")
    return ByHand(source, "it is not the manifest of one static pod");
  const Subjects managers = ReadPod(*documents[0], source);
  if (managers.size() != 1) return ByHand(source, "it does not run exactly one controller manager");
  if (managers[0].container == nullptr || managers[0].form.remedy == FormNamed("process").remedy)
    return ByHand(source, "the flags are inside a shell script");
  return Manifest{documents[0], managers[0]};
}

bool AsIntended(const Yaml& before, const Yaml& after, const Intent& intent) {
  const auto rewritten = intent.rewritten.find(&before);
  const bool extended = &before == intent.extended;
  if (after.type != before.type || after.items.size() != before.items.size() + (extended ? 1 : 0) ||
      after.text != (rewritten == intent.rewritten.end() ? before.text : rewritten->second) ||
      (extended && after.items.back()->text != intent.appended)) {
    return false;
  }
  const auto same = [&](const Yaml::Pointer& a, const Yaml::Pointer& b) {
    return AsIntended(*a, *b, intent);
  };
  return std::ranges::equal(before.keys, after.keys, same) &&
         std::equal(before.items.begin(), before.items.end(), after.items.begin(), same);
}

// How many paths lead to a node that is to change. An alias would carry the change elsewhere.
std::size_t Uses(const Yaml& node, const Intent& intent) {
  std::size_t uses = intent.rewritten.count(&node) + (&node == intent.extended ? 1 : 0);
  for (const Yaml::Pointer& item : node.items) uses += Uses(*item, intent);
  for (const Yaml::Pointer& key : node.keys) uses += Uses(*key, intent);
  return uses;
}

// A scalar that is written with escapes is not found, or is found elsewhere. The final comparison
// refuses both.
std::size_t EndOf(std::string_view text, const Yaml& scalar) {
  const std::size_t start = text.find(scalar.text, scalar.offset + (scalar.quoted ? 1 : 0));
  return start == std::string_view::npos ? text.size() : start + scalar.text.size();
}

// Just past the scalar as it is written, closing quote included.
std::size_t Past(std::string_view text, const Yaml& scalar) {
  const RE2& quoted = Pattern(R"((?s)^("(?:\\.|[^"\\])*"|'(?:''|[^'])*'))");
  std::string written;
  if (!RE2::PartialMatch(text.substr(scalar.offset), quoted, &written)) return EndOf(text, scalar);
  return scalar.offset + written.size();
}

std::string Rewrite(std::string_view text, const Command& occurrences, const std::string& number,
                    Intent& intent) {
  std::map<std::size_t, std::pair<std::size_t, std::string>> edits;  // By where each ends.
  for (const Word& each : occurrences) {
    const Yaml& node = *each.node;
    const std::string kept = node.text.substr(0, node.text.size() - each.text.size());
    intent.rewritten[&node] = kept + number;
    // The kubelet refuses a number that is not a string.
    const bool quote = kept.empty() && !node.quoted;
    edits[EndOf(text, node)] = {each.text.size(), quote ? '"' + number + '"' : number};
  }
  std::string result;
  std::size_t done = 0;
  for (const auto& [end, edit] : edits) {
    result.append(text.substr(done, std::max(end - std::min(end, edit.first), done) - done))
        .append(edit.second);
    done = end;
  }
  return result.append(text.substr(done));
}

// After the list's last item, in that item's style.
std::string Extend(std::string text, const Yaml& list, const std::string& flag) {
  const Yaml& last = *list.items.back();
  const std::size_t offset = last.offset;
  if (!last.scalar() || offset >= text.size() || last.block) return text;
  const std::size_t line_start = text.find_last_of("\r\n", offset) + 1;
  const std::string lead = text.substr(line_start, offset - std::min(offset, line_start));
  const std::string_view above = std::string_view(text).substr(0, line_start);
  const std::string newline = above.ends_with("\r\n") ? "\r\n"
                              : above.ends_with('\r') ? "\r"
                                                      : "\n";
  const std::string quote =
      text[offset] == '"' || text[offset] == '\'' ? text.substr(offset, 1) : "";
  const std::string item = quote + flag + quote;
  if (!list.flow) {
    return text.insert(std::min(text.find_first_of("\r\n", Past(text, last)), text.size()),
                       newline + lead + item);
  }
  return text.insert(Past(text, last),
                     (base::Trim(lead).empty() ? "," + newline + lead : ", ") + item);
}

std::vector<std::string> Lines(const std::string& text) {
  std::vector<std::string> lines;
  for (const Word& line : Split(base::WithoutLoneReturns(text), '\n'))
    lines.push_back(base::Printable(line.text.substr(0, line.text.find('\r'))));
  return lines;
}

}  // namespace

absl::StatusOr<std::string> SetThreshold(const std::string& manifest, const std::string& source,
                                         std::int64_t value) {
  // The parser's offsets leave out a byte-order mark.
  const std::string text(base::WithoutByteOrderMark(manifest));
  ASSIGN_OR_RETURN(const Manifest before, Parse(text, source));
  Command occurrences;
  for (const Argument& each : before.subject.arguments) {
    if (each.setting == Setting::kThreshold) occurrences.push_back(each.value);
  }
  if (std::ranges::count(occurrences, nullptr, &Word::node) > 0)
    return ByHand(source, "the value comes from a variable");

  Intent intent;
  std::string edited;
  if (occurrences.empty()) {
    const Yaml& container = *before.subject.container;
    intent.extended = &container[container["args"].items.empty() ? "command" : "args"];
    intent.appended = fmt::format("--{}={}", kThresholdFlag, value);
    if (intent.extended->items.empty()) return ByHand(source, "it has neither command nor args");
    edited = Extend(text, *intent.extended, intent.appended);
  } else {
    edited = Rewrite(text, occurrences, std::to_string(value), intent);
  }
  if (Uses(*before.root, intent) != std::max<std::size_t>(occurrences.size(), 1))
    return ByHand(source, "an alias uses the flags elsewhere too");

  const absl::StatusOr<Manifest> after = Parse(edited, source);
  if (after.ok()) RETURN_IF_ERROR(after->subject.obstacle);
  if (!after.ok() || !AsIntended(*before.root, *after->root, intent) ||
      Judge(after->subject, std::nullopt).value_or(Finding{}).configured != value) {
    return ByHand(source, "its flags are written in a way that an edit would not preserve");
  }
  return manifest.substr(0, manifest.size() - text.size()) + edited;
}

std::string Diff(const std::string& before, const std::string& after, const std::string& source) {
  const std::vector<std::string> old_lines = Lines(before);
  const std::vector<std::string> new_lines = Lines(after);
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

}  // namespace guard::audit
