// Sets the threshold in the text of a manifest.
#include "guard/audit/finding.h"
#include "guard/audit/fix.h"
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
  if (documents.size() != 1 || documents[0]["kind"].text() != "Pod")
    return ByHand(source, "it is not the manifest of one static pod");
  const Subjects managers = ReadPod(documents[0], source);
  if (managers.size() != 1) return ByHand(source, "it does not run exactly one controller manager");
  if (managers[0].container == nullptr || managers[0].form.remedy == FormNamed("process").remedy)
    return ByHand(source, "the flags are inside a shell script");
  return Manifest{documents.Keep(documents[0]), managers[0]};
}

// Each change counts once, since an alias would carry it elsewhere too.
bool AsIntended(const Yaml& before, const Yaml& after, Intent& intent) {
  const auto rewritten = intent.rewritten.extract(&before);
  const bool extended =
      &before == intent.extended && std::exchange(intent.extended, nullptr) != nullptr;
  const auto same = [&](const Yaml& a, const Yaml& b) { return AsIntended(a, b, intent); };
  return after.type == before.type &&
         after.items().size() == before.items().size() + (extended ? 1 : 0) &&
         after.text() == (rewritten ? rewritten.mapped() : before.text()) &&
         (!extended || after.items().back().text() == intent.appended) &&
         std::ranges::equal(before.keys(), after.keys(), same) &&
         std::equal(before.items().begin(), before.items().end(), after.items().begin(), same);
}

std::string Rewrite(std::string_view text, const Command& occurrences, const std::string& number,
                    Intent& intent) {
  std::map<std::size_t, std::pair<std::size_t, std::string>> edits;  // By where each ends.
  for (const Word& each : occurrences) {
    const Yaml& node = *each.node;
    const std::string kept(node.text().substr(0, node.text().size() - each.text.size()));
    intent.rewritten[&node] = kept + number;
    // The kubelet refuses a number that is not a string.
    const bool quote = kept.empty() && !node.quoted;
    // With escapes it is not found, or is found elsewhere. The final comparison refuses both.
    const std::size_t at = text.find(node.text(), node.place().begin + (node.quoted ? 1 : 0));
    if (at != std::string_view::npos)
      edits[at + node.text().size()] = {each.text.size(), quote ? '"' + number + '"' : number};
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
  const Yaml& last = list.items().back();
  const auto [offset, end] = last.place();
  if (!last.scalar() || offset >= text.size() || last.block) return text;
  const std::size_t line_start = text.find_last_of("\r\n", offset) + 1;
  const std::string lead = text.substr(line_start, offset - line_start);
  std::string newline = "\n";
  RE2::PartialMatch(text, Pattern("(\r\n?|\n)"), &newline);
  const std::string quote = text.substr(offset, Is(text.substr(offset, 1), "['\"]") ? 1 : 0);
  const std::string item = quote + flag + quote;
  const std::size_t line_end = std::min(text.find_first_of("\r\n", end), text.size());
  if (!list.flow) return text.insert(line_end, newline + lead + item);
  return text.insert(end, (base::Trim(lead).empty() ? "," + newline + lead : ", ") + item);
}

}  // namespace

absl::StatusOr<std::string> SetThreshold(const std::string& text, const std::string& source,
                                         std::int64_t value) {
  ASSIGN_OR_RETURN(const Manifest before, Parse(text, source));
  Command occurrences;
  for (const Argument& each : before.subject.arguments) {
    if (each.setting != Setting::kThreshold) continue;
    if (each.value.node == nullptr) return ByHand(source, "the value comes from a variable");
    occurrences.push_back(each.value);
  }

  Intent intent;
  std::string edited;
  if (occurrences.empty()) {
    const Yaml& container = *before.subject.container;
    intent.extended = &container[container["args"].items().empty() ? "command" : "args"];
    intent.appended = fmt::format("--{}={}", kThresholdFlag, value);
    if (intent.extended->items().empty()) return ByHand(source, "it has neither command nor args");
    edited = Extend(text, *intent.extended, intent.appended);
  } else {
    edited = Rewrite(text, occurrences, std::to_string(value), intent);
  }
  const absl::StatusOr<Manifest> after = Parse(edited, source);
  if (after.ok()) RETURN_IF_ERROR(after->subject.obstacle);
  if (!after.ok() || !AsIntended(*before.root, *after->root, intent) ||
      Judge(after->subject, std::nullopt).value_or(Finding{}).configured != value) {
    return ByHand(source, "an edit would not preserve its flags, as with an alias or UTF-16");
  }
  return edited;
}

}  // namespace guard::audit
