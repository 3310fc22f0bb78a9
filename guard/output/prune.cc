#include <map>

#include "base/text.h"
#include "guard/explain/tally.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

Document DescribeWhatIsLeft(const Plan& plan) {
  Document document{{"blind", output::Describe(BlindnessOf(plan), plan.seen.machine.now)}};
  if (plan.terminated)
    document["terminatedPods"] = {{"count", plan.terminated->pods.size()},
                                  {"threshold", plan.terminated->threshold}};
  if (const std::string held = HeldBack(plan); !held.empty()) document["heldBack"] = held;
  for (const auto& [cause, items, bytes] : plan.stuck) {
    document["stuck"].push_back(
        {{"cause", cause}, {"items", Total(items)}, {"bytes", Total(bytes)}});
  }
  return document;
}

Document Describe(const CycleSummary& summary) {
  Document document{{"dryRun", summary.dry_run},
                    {"level", nullptr},
                    {"blind", nullptr},
                    {"cordoned", summary.cordoned ? Document(*summary.cordoned) : Document()},
                    {"before", output::Describe(summary.before)},
                    {"after", nullptr},
                    {"heldBack", nullptr},
                    {"terminatedPods", nullptr},
                    {"errors", Document::array()},
                    {"stuck", Document::array()},
                    {"kubeletRestarts", summary.kubelet_restarts},
                    {"reported", Document::array()}};
  if (summary.plan) {
    document["level"] = Name(summary.level());
    document["after"] = output::Describe(summary.after);
    document.update(DescribeWhatIsLeft(*summary.plan));
  }
  for (const Failure& failure : summary.failures) document["errors"].push_back(failure.message);
  for (const PodResult& pod : summary.statuses_written) {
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

void PrintRecovery(const CycleSummary& summary, std::size_t most_rows) {
  if (summary.kubelet_restarts == 0) return;
  Write(fmt::format("{} the kubelet {}.\n", summary.dry_run ? "Would restart" : "Restarted",
                    summary.kubelet_restarts == 1 ? "once" : "twice"));
  if (summary.statuses_written.empty()) return;
  Write(fmt::format("{} these results to the API server:\n",
                    summary.dry_run ? "Would report" : "Reported"));
  Table table{"NAMESPACE", "POD", "PHASE", "EXIT CODES"};
  const std::size_t rows = std::min(most_rows, summary.statuses_written.size());
  for (const PodResult& pod : std::span(summary.statuses_written).first(rows)) {
    std::string codes;
    for (const ContainerResult& each : pod.containers) {
      const char* other = each.id.empty() ? "never started" : "sidecar, to be stopped";
      codes += fmt::format("{}{}: {}", codes.empty() ? "" : ", ", each.spec.name,
                           each.exit ? std::to_string(each.exit->code) : other);
    }
    table.Add({pod.pod_namespace, pod.name,
               pod.past_deadline ? "Failed (DeadlineExceeded)" : Name(pod.phase), codes});
  }
  table.Print("  ");
  if (const std::size_t left = summary.statuses_written.size() - rows; left > 0)
    Write(fmt::format("  and {} more\n", left));
}

void PrintRemovals(const CycleSummary& summary) {
  if (summary.removed.empty()) {
    return Write(summary.dry_run ? "Nothing would be removed.\n" : "Nothing was removed.\n");
  }
  std::map<std::tuple<std::string_view, Kind, std::string_view>, Tally> groups;
  for (const Removal& each : summary.removed) {
    groups[{each.pod_namespace, each.kind, Name(each.reason)}].Add(each.bytes);
  }
  Write(summary.dry_run ? "Would remove (-o json lists each item):\n" : "Removed:\n");
  Table table{"NAMESPACE", "KIND", "REASON", "COUNT", "SIZE"};
  for (const auto& [group, tally] : groups) {
    const auto& [pod_namespace, kind, reason] = group;
    table.Add({pod_namespace, Name(kind), reason, std::to_string(tally.items),
               kind == Kind::kPod ? "" : base::HumanSize(tally.bytes)});
  }
  table.Print("  ");
  for (const Removal& each : summary.removed) {
    if (each.kind != Kind::kPod || each.reason != Reason::kEvicted) continue;
    Write(fmt::format("  {} {}\n", Paint(Style::kBad, summary.dry_run ? "would evict" : "evicted"),
                      base::Printable(each.pod_namespace + "/" + each.pod)));
  }
}

void PrintLevel(const CycleSummary& summary, std::span<const Finding> findings) {
  Write("\n");
  for (const ListKind list : kLists) {
    const std::uint64_t before = summary.before[list].reply_bytes;
    const std::uint64_t after = summary.after[list].reply_bytes;
    Write(fmt::format("  {:<10}  {}{}\n", Name(list), Gauge(after, summary.marks),
                      before == after ? "" : ", was " + base::HumanSize(before)));
  }
  const Level level = summary.level();
  const std::string words = Paint(StyleOf(level), InWords(Name(level)));
  const ListKind fuller = Fuller(SizesOf(summary.after));
  if (level == Level::kOver) {
    Write(fmt::format("\nThe {} list {} {}.\n",
                      fuller == ListKind::kContainers ? "container" : "sandbox",
                      summary.dry_run ? "would still be" : "is still", words));
  } else {
    Write(fmt::format("\nThe level {} {}{}.\n", summary.dry_run ? "would be" : "is", words,
                      ButHurt(level, findings)));
  }
  if (summary.dry_run && BlindnessOf(*summary.plan))
    Write("But this dry run has changed nothing.\n");
  Write(BlindnessWarning(*summary.plan));
  if (summary.cordoned.value_or(false))
    Write(
        "The node is now cordoned. A later prune or the daemon lifts that, once the lists have "
        "room.\n");
  if (const std::string held = HeldBack(*summary.plan); !held.empty()) Write(Wrap(held, "Note: "));
  if (!summary.failures.empty()) {
    Write(fmt::format("{}: see the log above, which shows each kind of error once.\n",
                      base::Count(summary.failures.size(), "error")));
  }
  // At any other level, these are part of the advice.
  for (const Stuck& stuck : summary.plan->stuck) {
    const auto has_it = [&](const Finding& each) {
      return each.advice.why.ends_with(Explain(stuck));
    };
    if (level == Level::kOk && std::ranges::none_of(findings, has_it)) Write(Wrap(Explain(stuck)));
  }
}

}  // namespace

void PrintPrune(const CycleSummary& summary, std::span<const Finding> findings,
                std::vector<Advice> advice, const PruneFiles& files, const Settings& settings) {
  constexpr std::size_t kResultsShown = 5;
  const auto& [report, item_log] = files;
  advice = WithFindings(findings, std::move(advice), summary.plan ? summary.level() : Level::kOk);
  if (settings.output != Output::kTable) {
    Document head = Describe(summary);
    head["findings"] = Describe(findings, settings);
    head["next"] = Describe(advice, settings);
    head["report"] = TextOrNull(report);
    return Print(
        head, "removed", summary.removed.size(),
        [&](std::size_t i) { return Describe(summary.removed[i]); }, settings.output);
  }
  PrintRecovery(summary, item_log.empty() || settings.wide ? SIZE_MAX : kResultsShown);
  PrintRemovals(summary);
  if (summary.plan) PrintLevel(summary, findings);
  if (!report.empty()) Write(fmt::format("The report is in {}.\n", base::Printable(report)));
  if (!item_log.empty())
    Write(fmt::format("The line for each item is in {}.\n", base::Printable(item_log)));
  PrintAdvice(advice, settings);
  if (!summary.plan || settings.policy.terminated == TerminatedMode::kOff) return;
  if (const auto& terminated = summary.plan->terminated; terminated && terminated->over()) {
    Write(fmt::format("This node has {} terminated pods, over its threshold of {}: {}\n",
                      terminated->pods.size(), terminated->threshold,
                      Suggest("inspect terminated", settings)));
  }
}

}  // namespace guard::output
