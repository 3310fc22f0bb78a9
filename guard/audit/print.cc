#include "guard/audit/print.h"

#include <absl/strings/str_replace.h>

#include "guard/kube/https.h"
#include "guard/output/document.h"
#include "guard/output/terminal.h"

namespace guard::audit {
namespace {

using namespace guard::output;

Document Describe(const AuditResult& result, bool dry_run) {
  Document document{{"findings", Document::array()},
                    {"disagreements", result.disagreements},
                    {"notes", result.notes},
                    {"errors", result.errors}};
  for (const Finding& each : result.findings) {
    document["findings"].push_back({{"source", each.source},
                                    {"line", each.line > 0 ? Document(each.line) : Document()},
                                    {"form", each.form},
                                    {"configured", OrNull(each.configured)},
                                    {"effective", each.effective},
                                    {"status", each.pass ? "PASS" : "FAIL"},
                                    {"reason", each.reason},
                                    {"remedy", TextOrNull(each.remedy)}});
  }
  if (result.skipped) document["skipped"] = *result.skipped;
  if (result.nodes) {
    Document& nodes = document["nodes"] = Document::array();
    for (const NodeLoad& node : *result.nodes) {
      nodes.push_back({{"name", node.name},
                       {"terminatedPods", node.terminated},
                       {"capacity", OrNull(node.capacity)},
                       {"over", node.over()}});
    }
  }
  if (result.fix) {
    document["fix"] = {{"dryRun", dry_run},
                       {"changed", !result.fix->diff.empty()},
                       {"diff", result.fix->diff},
                       {"backup", result.fix->backup}};
  }
  return document;
}

void PrintFinding(const Finding& finding) {
  Write(fmt::format("{}  {}{} ({}): {}\n",
                    finding.pass ? Paint(Style::kGood, "PASS") : Paint(Style::kBad, "FAIL"),
                    base::Printable(finding.source),
                    finding.line > 0 ? fmt::format(":{}", finding.line) : "", finding.form,
                    finding.reason));
  // Not indented, so that it can be pasted.
  if (!finding.remedy.empty()) Write("\n" + finding.remedy + "\n\n");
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

void PrintFix(const Fix& fix, bool dry_run) {
  if (fix.diff.empty()) return Write("Nothing to change.\n");
  Write(fix.diff);
  Write(dry_run ? "Dry run: nothing was changed.\n"
                : "The backup is " + base::Printable(fix.backup) + "\n");
  const std::string remedy = Remedy({.remedy = FormNamed("kubeadm").remedy}, fix.value);
  Write("\n# kubeadm upgrade will undo this edit unless the ClusterConfiguration has it too:\n");
  Write("#   kubectl -n kube-system edit configmap kubeadm-config");
  Write(remedy.substr(remedy.find("\ncontrollerManager")) + "\n\n");
}

enum class Grade : std::uint8_t { kPass, kFailure, kError, kNote };
using enum Grade;

// A finding, or a remark in its shape.
using Entry = std::pair<Grade, Finding>;

std::vector<Entry> EntriesOf(const AuditResult& result) {
  std::vector<Entry> entries;
  entries.reserve(result.findings.size());
  for (const Finding& each : result.findings)
    entries.emplace_back(each.pass ? kPass : kFailure, each);
  for (const auto& each : result.disagreements) entries.push_back({kFailure, {.reason = each}});
  for (const auto& each : result.errors) entries.push_back({kError, {.reason = each}});
  for (const auto& each : result.notes) entries.push_back({kNote, {.reason = each}});
  for (auto& [grade, each] : entries) {
    const RE2& located = Pattern(R"((?s)(.+?):([1-9]\d{0,8}): (.*))");
    if (each.source.empty())
      RE2::FullMatch(std::string(each.reason), located, &each.source, &each.line, &each.reason);
    if (each.line == 0 && !each.source.empty()) each.reason.insert(0, each.source + ": ");
    each.reason = base::Printable(each.reason);
  }
  return entries;
}

// Viewers show every result as a problem, so a pass is left out. A remark on no line is no result.
void PrintSarif(const AuditResult& result) {
  base::Json run{{"results", base::Json::array()}};
  run["tool"]["driver"] = {{"name", "cri-guard"}, {"version", CRI_GUARD_VERSION}};
  run["tool"]["driver"]["rules"] = {{{"id", kThresholdFlag}}, {{"id", "not-judged"}}};
  run["invocations"][0]["executionSuccessful"] = result.errors.empty();
  run["properties"]["skipped"] = result.skipped.value_or(0);
  for (const auto& [grade, each] : EntriesOf(result)) {
    if (grade == kPass) continue;
    const bool located = each.line > 0 || grade == kFailure;
    auto& list = located ? run["results"] : run["invocations"][0]["toolExecutionNotifications"];
    base::Json& item = list[list.size()] = {{"level", grade == kNote ? "note" : "error"}};
    // SARIF reads braces as arguments, and brackets as links.
    item["message"]["text"] =
        absl::StrReplaceAll(each.reason, {{"{", "{{"}, {"}", "}}"}, {"[", "\\["}});
    if (located) item["ruleId"] = grade == kFailure ? kThresholdFlag : "not-judged";
    if (!each.remedy.empty()) item["properties"]["remedy"] = each.remedy;
    if (each.line == 0) continue;
    const std::string path = absl::StrReplaceAll(kube::UrlEscape(each.source), {{"%2F", "/"}});
    base::Json& place = item["locations"][0]["physicalLocation"];
    place["artifactLocation"]["uri"] = path.starts_with('/') ? "file://" + path : path;
    place["region"]["startLine"] = each.line;
  }
  Print({{"version", "2.1.0"}, {"runs", base::Json::array({run})}}, Output::kJson);
}

// Jenkins' schema has no attributes for a file and a line, so they are the test's name.
void PrintJunit(const AuditResult& result) {
  const auto xml = [](const std::string& text) {
    return absl::StrReplaceAll(text,
                               {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&#34;"}});
  };
  const std::vector<Entry> entries = EntriesOf(result);
  const auto count = [&](Grade is) { return std::ranges::count(entries, is, &Entry::first); };
  Write(
      fmt::format("<testsuite name=\"cri-guard audit\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
                  "skipped=\"{}\">\n",
                  entries.size(), count(kFailure), count(kError), count(kNote)));
  for (const auto& [grade, each] : entries) {
    const std::string name =
        each.line > 0 ? fmt::format("{}:{}", base::Printable(each.source), each.line) : each.reason;
    std::string body = grade == kNote ? "<skipped>" + xml(each.reason) + "</skipped>" : "";
    if (grade == kError) body = "<error message=\"" + xml(each.reason) + "\"/>";
    if (grade == kFailure)
      body = "<failure message=\"" + xml(each.reason) + "\">" + xml(each.remedy) + "</failure>";
    Write("  <testcase classname=\"audit\" name=\"" + xml(name) + "\">" + body + "</testcase>\n");
  }
  Write("</testsuite>\n");
}

}  // namespace

void PrintAudit(AuditResult result, const Settings& settings) {
  for (Finding& each : result.findings)
    each.remedy = each.pass && !result.remedy_for_all ? "" : Remedy(each, result.suggested);
  if (settings.audit.pipeline_format == PipelineFormat::kSarif) return PrintSarif(result);
  if (settings.audit.pipeline_format == PipelineFormat::kJunit) return PrintJunit(result);
  if (!result.errors.empty() && result.findings.empty() && !result.nodes && !result.skipped) return;
  if (settings.output != Output::kTable)
    return Print(Describe(result, settings.policy.dry_run), settings.output);
  if (result.fix) PrintFix(*result.fix, settings.policy.dry_run);
  for (const Finding& finding : result.findings) PrintFinding(finding);
  for (const std::string& line : result.disagreements)
    Write(fmt::format("{}  {}\n", Paint(Style::kBad, "FAIL"), base::Printable(line)));
  for (const std::string& note : result.notes) Write("Note: " + base::Printable(note) + "\n");
  if (result.skipped) Write("Skipped " + base::Count(*result.skipped, "unrelated file") + ".\n");
  if (result.nodes) PrintNodes(*result.nodes);
}

}  // namespace guard::audit
