// The stored reports of rescues, as `status` shows them.
#include "base/text.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

std::string Stored(const Document& text) {
  return text.is_null() ? "unknown" : base::Printable(text.get<std::string>());
}

std::string FullerList(const Document& lists) {
  return base::HumanSize(std::max(lists.at("containers").at("replyBytes").get<std::uint64_t>(),
                                  lists.at("sandboxes").at("replyBytes").get<std::uint64_t>()));
}

std::string OneReport(const Document& report) {
  std::string text = fmt::format("  {}, {}: the level was {} ({})", Stored(report.at("startedAt")),
                                 report.at("by") == "run" ? "by the daemon" : "by hand",
                                 Stored(report.at("levelBefore")), FullerList(report.at("before")));
  if (report.at("endedAt").is_null()) {
    text += ". It has not ended, or was killed.\n";
  } else {
    const Document& after = report.at("after");
    text += fmt::format(", then {}{}. It removed {} ({}).\n", Stored(report.at("levelAfter")),
                        after.is_null() ? "" : " (" + FullerList(after) + ")",
                        base::Count(report.at("removedItems"), "item"),
                        base::HumanSize(report.at("removedBytes")));
  }
  if (!Stored(report.at("topCause")).empty()) {
    text += fmt::format("    The top cause was {}. The pile began at {}.\n",
                        Stored(report.at("topCause")), Stored(report.at("pileBeganAt")));
  }
  if (report.at("kubeletRestarts") > 0) text += "    It restarted the kubelet.\n";
  if (!report.at("evictedPods").empty())
    text +=
        fmt::format("    It evicted {}.\n", base::Count(report.at("evictedPods").size(), "pod"));
  if (report.at("errors") > 0) {
    text += fmt::format("    It had {}. The first: {}\n", base::Count(report.at("errors"), "error"),
                        Stored(report.at("firstError")));
  }
  return text + fmt::format("    Full report: {}\n", Stored(report.at("file")));
}

}  // namespace

bool IsReport(const Document& report) {
  try {
    return !OneReport(report).empty();
  } catch (const Document::exception&) {
    return false;
  }
}

void PrintReports(const Document& reports) {
  if (!reports.empty()) Write("\nThe last rescues and prunes on this node:\n");
  for (const Document& report : reports) Write(OneReport(report));
}

}  // namespace guard::output
