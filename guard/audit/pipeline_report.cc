// The findings as SARIF 2.1.0, and as JUnit XML in Jenkins' schema.
#include <absl/strings/str_replace.h>

#include "guard/audit/report.h"
#include "guard/kube/https.h"
#include "guard/report/document.h"
#include "guard/report/terminal.h"

namespace guard::audit {
namespace {

enum class Outcome : std::uint8_t { kPass, kFailure, kError, kNote };

struct Entry {
  Outcome outcome;
  std::string message;
  std::string source;
  int line = 0;  // Zero where there is no file.
  std::string remedy;
};

std::vector<Entry> EntriesOf(const AuditReport& report) {
  using enum Outcome;
  std::vector<Entry> entries;
  for (const Finding& each : report.findings) {
    const std::string remedy = each.pass ? "" : Remedy(each, report.suggested);
    entries.push_back({each.pass ? kPass : kFailure, each.reason, each.source, each.line, remedy});
  }
  for (const std::string& each : report.disagreements) entries.push_back({kFailure, each});
  for (const std::string& each : report.errors) entries.push_back({kError, each});
  for (const std::string& each : report.notes) entries.push_back({kNote, each});
  for (auto& [outcome, message, source, line, remedy] : entries) {
    const RE2& located = Pattern(R"((?s)(.+?):([1-9]\d{0,8}): (.*))");
    if (source.empty()) RE2::FullMatch(std::string(message), located, &source, &line, &message);
    if (line == 0 && !source.empty()) message.insert(0, source + ": ");
    message = base::Printable(message);
  }
  return entries;
}

// Viewers show every result as a problem, so a pass is left out. A remark on no line is no result.
void PrintSarif(const AuditReport& report) {
  base::Json run{{"results", base::Json::array()}};
  run["tool"]["driver"] = {{"name", "cri-guard"}, {"version", CRI_GUARD_VERSION}};
  run["tool"]["driver"]["rules"] = {{{"id", kThresholdFlag}}, {{"id", "not-judged"}}};
  run["invocations"][0]["executionSuccessful"] = report.errors.empty();
  run["properties"]["skipped"] = report.skipped.value_or(0);
  for (const auto& [outcome, message, source, line, remedy] : EntriesOf(report)) {
    if (outcome == Outcome::kPass) continue;
    const bool result = line > 0 || outcome == Outcome::kFailure;
    auto& list = result ? run["results"] : run["invocations"][0]["toolExecutionNotifications"];
    base::Json& item =
        list[list.size()] = {{"level", outcome == Outcome::kNote ? "note" : "error"}};
    // SARIF reads braces as arguments, and brackets as links.
    item["message"]["text"] =
        absl::StrReplaceAll(message, {{"{", "{{"}, {"}", "}}"}, {"[", "\\["}});
    if (result) item["ruleId"] = outcome == Outcome::kFailure ? kThresholdFlag : "not-judged";
    if (!remedy.empty()) item["properties"]["remedy"] = remedy;
    if (line == 0) continue;
    const std::string path = absl::StrReplaceAll(kube::UrlEscape(source), {{"%2F", "/"}});
    base::Json& place = item["locations"][0]["physicalLocation"];
    place["artifactLocation"]["uri"] = path.starts_with('/') ? "file://" + path : path;
    place["region"]["startLine"] = line;
  }
  report::Print({{"version", "2.1.0"}, {"runs", base::Json::array({run})}}, Output::kJson);
}

// The schema has no attributes for a file and a line, so they are the test's name.
void PrintJunit(const AuditReport& report) {
  using enum Outcome;
  const auto xml = [](const std::string& text) {
    return absl::StrReplaceAll(text,
                               {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&#34;"}});
  };
  const std::vector<Entry> entries = EntriesOf(report);
  const auto count = [&](Outcome is) { return std::ranges::count(entries, is, &Entry::outcome); };
  report::Write(
      fmt::format("<testsuite name=\"cri-guard audit\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
                  "skipped=\"{}\">\n",
                  entries.size(), count(kFailure), count(kError), count(kNote)));
  for (const auto& [outcome, message, source, line, remedy] : entries) {
    const std::string name =
        line > 0 ? fmt::format("{}:{}", base::Printable(source), line) : message;
    std::string body = outcome == kNote ? "<skipped>" + xml(message) + "</skipped>" : "";
    if (outcome == kError) body = "<error message=\"" + xml(message) + "\"/>";
    if (outcome == kFailure)
      body = "<failure message=\"" + xml(message) + "\">" + xml(remedy) + "</failure>";
    report::Write("  <testcase classname=\"audit\" name=\"" + xml(name) + "\">" + body +
                  "</testcase>\n");
  }
  report::Write("</testsuite>\n");
}

}  // namespace

void PrintForPipeline(const AuditReport& report, PipelineFormat format) {
  format == PipelineFormat::kSarif ? PrintSarif(report) : PrintJunit(report);
}

}  // namespace guard::audit
