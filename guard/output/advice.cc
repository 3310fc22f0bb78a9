#include "base/text.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {

std::vector<Advice> WithFindings(std::span<const Finding> findings, std::vector<Advice> advice,
                                 Level level) {
  const auto prunes = [](const Advice& each) { return each.command.starts_with("prune"); };
  // A plain prune stays the first step.
  auto at = advice.begin() + (!advice.empty() && advice.front().command == "prune" ? 1 : 0);
  if (level == Level::kOver) at = std::find_if(advice.rbegin(), advice.rend(), prunes).base();
  for (const Finding& each : findings) {
    if (each.advice.command == "prune" && at != advice.begin() &&
        advice.front().command == "prune") {
      advice.front().why = each.advice.why + " " + advice.front().why;
    } else {
      at = advice.insert(at, each.advice) + 1;
    }
  }
  return advice;
}

Document Describe(std::span<const Finding> findings, const Settings& settings) {
  Document list = Document::array();
  for (const Finding& each : findings) {
    list.push_back({{"kind", each.kind}});
    list.back().update(Describe(std::span(&each.advice, 1), settings).front());
  }
  return list;
}

std::string ButHurt(Level level, std::span<const Finding> findings) {
  if (findings.empty() || level != Level::kOk) return "";
  return ", but " +
         Paint(Style::kWarning, "the node has " + base::Count(findings.size(), "problem")) +
         " (see below)";
}

std::string BlindnessWarning(const Analysis& node) {
  const std::optional<Blindness> blindness = BlindnessOf(node);
  return blindness ? Wrap(Consequences(*blindness, node.seen.machine.now)) : "";
}

Document Describe(const std::optional<Blindness>& blindness, base::Time now) {
  if (!blindness) return nullptr;
  return {{"since", base::FormatTime(blindness->since)},
          {"podsDeletedAt", TimeOrNull(blindness->pods_deleted_at)},
          {"warning", Consequences(*blindness, now)}};
}

std::string Paragraph(const Advice& advice, const Settings& settings) {
  return Wrap(advice.why, "  ") +
         (advice.command.empty() ? "" : fmt::format("    {}\n", Suggest(advice.command, settings)));
}

void PrintAdvice(std::span<const Advice> advice, const Settings& settings) {
  if (!advice.empty()) Write("\nNext:\n");
  for (const Advice& each : advice) Write(Paragraph(each, settings));
}

Document Describe(std::span<const Advice> advice, const Settings& settings) {
  Document list = Document::array();
  for (const auto& [why, command] : advice) {
    list.push_back(
        {{"why", why},
         {"command", command.empty() ? Document() : Document(CommandLine(command, settings))}});
  }
  return list;
}

}  // namespace guard::output
