// The stored reports of rescues, as `status` shows them.
#include "base/text.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

std::string Stored(const Document& text) {
  return text.is_null() ? "unknown" : base::Printable(text.get<std::string>());
}

template <typename... Values>
std::string Line(fmt::format_string<Values...> format, Values&&... values) {
  return Wrap(fmt::format(format, std::forward<Values>(values)...), "    ");
}

std::string FullerList(const Document& lists) {
  return base::HumanSize(std::max(lists.at("containers").at("replyBytes").get<std::uint64_t>(),
                                  lists.at("sandboxes").at("replyBytes").get<std::uint64_t>()));
}

// "ci/a, ci/b, ci/c and 4 more"
std::string SomePods(const Document& pods, std::uint64_t count) {
  constexpr std::size_t kShown = 3;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(pods.size(), kShown); ++i)
    names.push_back(Stored(pods.at(i).at("namespace")) + "/" + Stored(pods.at(i).at("pod")));
  return fmt::format("{}{}", fmt::join(names, ", "),
                     count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

// A report of an earlier release lacks these keys.
std::string OutageAndPods(const Document& report) {
  std::string text;
  if (const Document until = report.value("overLimitUntil", Document()); !until.is_null()) {
    text +=
        Line("A list went over the limit at {}, and was over it for {}.",
             Stored(report.at("overLimitSince")), TimeBetween(report.at("overLimitSince"), until));
  }
  if (const Document pods = report.value("reported", Document()); !pods.empty())
    text += Line("It wrote the status of {}.", SomePods(pods, report.at("reportedPods")));
  if (const Document pods = report.value("failedPods", Document()); !pods.empty())
    text += Line("These failed pods lost their containers: {}.",
                 SomePods(pods, report.at("failedPodCount")));
  return text;
}

std::string OneReport(const Document& report) {
  std::string text =
      fmt::format("{}, {}: the level was {} ({})", Stored(report.at("startedAt")),
                  report.at("by") == "run" ? "by the daemon" : "by hand",
                  InWords(Stored(report.at("levelBefore"))), FullerList(report.at("before")));
  if (report.at("endedAt").is_null()) {
    text += ". It has not ended, or was killed.";
  } else {
    const Document& after = report.at("after");
    text += fmt::format(
        ", then {}{}. It removed {} ({}).", InWords(Stored(report.at("levelAfter"))),
        after.is_null() ? "" : " (" + FullerList(after) + ")",
        base::Count(report.at("removedItems"), "item"), base::HumanSize(report.at("removedBytes")));
  }
  text = Wrap(text, "  ");
  if (!Stored(report.at("topCause")).empty()) {
    text += Line("The top cause was {}. The pile began at {}.", Stored(report.at("topCause")),
                 Stored(report.at("pileBeganAt")));
  }
  if (report.at("kubeletRestarts") > 0) text += "    It restarted the kubelet.\n";
  text += OutageAndPods(report);
  if (!report.at("evictedPods").empty())
    text += Line("It evicted {}.", base::Count(report.at("evictedPods").size(), "pod"));
  if (report.at("errors") > 0) {
    text += Line("It had {}. The first: {}", base::Count(report.at("errors"), "error"),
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
