#include <map>

#include "base/text.h"
#include "guard/explain/tally.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

Document Describe(const CycleSummary& result) {
  Document document{{"dryRun", result.dry_run},
                    {"level", nullptr},
                    {"before", output::Describe(result.before)},
                    {"after", nullptr},
                    {"heldBack", nullptr},
                    {"terminatedPods", nullptr},
                    {"errors", Document::array()},
                    {"stuck", Document::array()},
                    {"kubeletRestarts", result.kubelet_restarts},
                    {"reported", Document::array()}};
  if (result.after_measured) {
    document["level"] = Name(result.level());
    document["after"] = output::Describe(result.after);
  }
  if (result.terminated)
    document["terminatedPods"] = {{"count", result.terminated->count},
                                  {"threshold", result.terminated->threshold}};
  if (!result.held_back.empty()) document["heldBack"] = result.held_back;
  for (const Failure& failure : result.failures) document["errors"].push_back(failure.message);
  for (const auto& [cause, items, bytes] : result.stuck) {
    document["stuck"].push_back(
        {{"cause", cause}, {"items", Total(items)}, {"bytes", Total(bytes)}});
  }
  for (const PodResult& pod : result.statuses_written) {
    Document codes = Document::object();
    for (const ContainerResult& each : pod.containers)
      codes[each.spec.name] = each.exit ? Document(each.exit->code) : Document();
    document["reported"].push_back({{"namespace", pod.pod_namespace},
                                    {"pod", pod.name},
                                    {"uid", pod.uid},
                                    {"phase", Name(pod.phase)},
                                    {"exitCodes", codes}});
  }
  return document;
}

Document Describe(const Removal& removal) {
  return {{"kind", Name(removal.kind)},
          {"id", removal.id},
          {"namespace", removal.pod_namespace},
          {"pod", removal.pod},
          {"reason", Name(removal.reason)}};
}

void PrintRecovery(const CycleSummary& result) {
  if (result.kubelet_restarts == 0) return;
  Write(fmt::format("{} the kubelet {}.\n", result.dry_run ? "Would restart" : "Restarted",
                    result.kubelet_restarts == 1 ? "once" : "twice"));
  if (result.statuses_written.empty()) return;
  Write(fmt::format("{} these results to the API server:\n",
                    result.dry_run ? "Would report" : "Reported"));
  Table table{"NAMESPACE", "POD", "PHASE", "EXIT CODES"};
  for (const PodResult& pod : result.statuses_written) {
    std::string codes;
    for (const auto& [spec, id, attempt, exit] : pod.containers) {
      const char* other = id.empty() ? "never started" : "sidecar, to be stopped";
      codes += fmt::format("{}{}: {}", codes.empty() ? "" : ", ", spec.name,
                           exit ? std::to_string(exit->code) : other);
    }
    table.Add({pod.pod_namespace, pod.name, Name(pod.phase), codes});
  }
  table.Print("  ");
}

void PrintRemovals(const CycleSummary& result) {
  if (result.removed.empty()) {
    return Write(result.dry_run ? "Nothing would be removed.\n" : "Nothing was removed.\n");
  }
  std::map<std::tuple<std::string_view, Kind, std::string_view>, Tally> groups;
  for (const Removal& each : result.removed) {
    groups[{each.pod_namespace, each.kind, Name(each.reason)}].Add(each.bytes);
  }
  Write(result.dry_run ? "Would remove (-o json lists each item):\n" : "Removed:\n");
  Table table{"NAMESPACE", "KIND", "REASON", "COUNT", "SIZE"};
  for (const auto& [group, tally] : groups) {
    const auto& [pod_namespace, kind, reason] = group;
    table.Add({pod_namespace, Name(kind), reason, std::to_string(tally.items),
               kind == Kind::kPod ? "" : base::HumanSize(tally.bytes)});
  }
  table.Print("  ");
  for (const Removal& each : result.removed) {
    if (each.kind != Kind::kPod || each.reason != Reason::kEvicted) continue;
    Write(fmt::format("  {} {}\n", Paint(Style::kBad, result.dry_run ? "would evict" : "evicted"),
                      base::Printable(each.pod_namespace + "/" + each.pod)));
  }
}

void PrintLevel(const CycleSummary& result) {
  Write("\n");
  for (const ListKind list : kLists) {
    const std::uint64_t before = result.before[list].reply_bytes;
    const std::uint64_t after = result.after[list].reply_bytes;
    Write(fmt::format("  {:<10}  {}{}\n", Name(list), Gauge(after, result.marks),
                      before == after ? "" : ", was " + base::HumanSize(before)));
  }
  const Level level = result.level();
  Write(fmt::format("\nThe level {} {}.\n", result.dry_run ? "would be" : "is",
                    Paint(StyleOf(level), Name(level))));
  if (!result.held_back.empty()) Write("Note: " + base::Printable(result.held_back) + "\n");
  if (!result.failures.empty()) {
    Write(fmt::format("{}: see the log above, which shows each kind of error once.\n",
                      base::Count(result.failures.size(), "error")));
  }
  // At any other level, these are part of the advice.
  for (const Stuck& stuck : result.stuck) {
    if (level == Level::kOk) Write(base::Printable(Explain(stuck)) + "\n");
  }
}

}  // namespace

void PrintPrune(const CycleSummary& result, std::span<const Advice> advice,
                const std::string& report, const Settings& settings) {
  if (settings.output != Output::kTable) {
    Document head = Describe(result);
    head["next"] = Describe(advice, settings);
    head["report"] = report.empty() ? Document() : Document(report);
    return Print(
        head, "removed", result.removed.size(),
        [&](std::size_t i) { return Describe(result.removed[i]); }, settings.output);
  }
  PrintRecovery(result);
  PrintRemovals(result);
  if (result.after_measured) PrintLevel(result);
  if (!report.empty()) Write(fmt::format("The report is in {}.\n", base::Printable(report)));
  PrintAdvice(advice, settings);
  if (result.terminated && result.terminated->count > result.terminated->threshold &&
      settings.policy.terminated != TerminatedMode::kOff) {
    Write(fmt::format("This node has {} terminated pods, over its threshold of {}: {}\n",
                      result.terminated->count, result.terminated->threshold,
                      Suggest("inspect terminated", settings)));
  }
}

}  // namespace guard::output
