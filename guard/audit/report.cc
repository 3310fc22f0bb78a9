#include "guard/audit/report.h"

#include "guard/report/document.h"
#include "guard/report/terminal.h"

namespace guard::audit {
namespace {

using namespace guard::report;

std::string RemedyFor(const Finding& finding, const AuditReport& report) {
  return finding.pass && !report.remedy_for_all ? "" : Remedy(finding, report.suggested);
}

template <typename T>
Document OrNull(const std::optional<T>& value) {
  return value ? Document(*value) : Document();
}

Document Describe(const AuditReport& report, bool dry_run) {
  Document document{{"findings", Document::array()},
                    {"disagreements", report.disagreements},
                    {"notes", report.notes},
                    {"errors", report.errors}};
  for (const Finding& each : report.findings) {
    const std::string remedy = RemedyFor(each, report);
    document["findings"].push_back({{"source", each.source},
                                    {"line", each.line > 0 ? Document(each.line) : Document()},
                                    {"form", each.form},
                                    {"configured", OrNull(each.configured)},
                                    {"effective", each.effective},
                                    {"status", each.pass ? "PASS" : "FAIL"},
                                    {"reason", each.reason},
                                    {"remedy", remedy.empty() ? Document() : Document(remedy)}});
  }
  if (report.skipped) document["skipped"] = *report.skipped;
  if (report.nodes) {
    Document& nodes = document["nodes"] = Document::array();
    for (const NodeLoad& node : *report.nodes) {
      nodes.push_back({{"name", node.name},
                       {"terminatedPods", node.terminated},
                       {"capacity", OrNull(node.capacity)},
                       {"over", node.over()}});
    }
  }
  if (report.fix) {
    document["fix"] = {{"dryRun", dry_run},
                       {"changed", report.fix->changed},
                       {"diff", report.fix->diff},
                       {"backup", report.fix->backup}};
  }
  return document;
}

void PrintFinding(const Finding& finding, const AuditReport& report) {
  Write(fmt::format("{}  {}{} ({}): {}\n",
                    finding.pass ? Paint(Style::kGood, "PASS") : Paint(Style::kBad, "FAIL"),
                    base::Printable(finding.source),
                    finding.line > 0 ? fmt::format(":{}", finding.line) : "", finding.form,
                    finding.reason));
  // Not indented, so that it can be pasted.
  if (const std::string remedy = RemedyFor(finding, report); !remedy.empty())
    Write("\n" + remedy + "\n\n");
}

void PrintNodes(const std::vector<NodeLoad>& nodes) {
  constexpr std::size_t kShown = 50;
  Table table{"NODE", "TERMINATED", "CAPACITY", "RISK"};
  for (const NodeLoad& node : std::span(nodes).first(std::min(nodes.size(), kShown))) {
    table.Add({NameOrNone(node.name), std::to_string(node.terminated),
               node.capacity ? std::to_string(*node.capacity) : "",
               node.over() ? "over capacity" : ""});
  }
  Write("\n");
  table.Print();
  if (nodes.size() > kShown)
    Write(fmt::format("and {} more; -o json lists all\n", nodes.size() - kShown));
}

void PrintFix(const FixReport& fix, std::int64_t value, bool dry_run) {
  if (!fix.changed) return Write("Nothing to change.\n");
  Write(fix.diff);
  Write(dry_run ? "Dry run: nothing was changed.\n"
                : "The backup is " + base::Printable(fix.backup) + "\n");
  const std::string remedy = Remedy({.remedy = FormNamed("kubeadm").remedy}, value);
  Write("\n# kubeadm upgrade will undo this edit unless the ClusterConfiguration has it too:\n");
  Write("#   kubectl -n kube-system edit configmap kubeadm-config");
  Write(remedy.substr(remedy.find("\ncontrollerManager")) + "\n\n");
}

}  // namespace

void PrintAudit(const AuditReport& report, const Settings& settings) {
  if (settings.output != Output::kTable)
    return Print(Describe(report, settings.policy.dry_run), settings.output);
  if (report.fix) PrintFix(*report.fix, report.suggested, settings.policy.dry_run);
  for (const Finding& finding : report.findings) PrintFinding(finding, report);
  for (const std::string& line : report.disagreements)
    Write(fmt::format("{}  {}\n", Paint(Style::kBad, "FAIL"), base::Printable(line)));
  for (const std::string& note : report.notes) Write("Note: " + base::Printable(note) + "\n");
  if (report.skipped) Write("Skipped " + base::Count(*report.skipped, "unrelated file") + ".\n");
  if (report.nodes) PrintNodes(*report.nodes);
}

}  // namespace guard::audit
