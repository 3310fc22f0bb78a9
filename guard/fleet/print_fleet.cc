#include <algorithm>

#include "guard/fleet/print.h"
#include "guard/output/causes.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::fleet {
namespace {

using output::Document;
using output::Write;

Document DescribeNode(const NodeEstimate& each) {
  return {{"name", each.node.name},
          {"containersBytes", each.bytes.containers},
          {"sandboxesBytes", each.bytes.sandboxes},
          {"level", Name(each.level)},
          {"terminatedPods", each.terminated_pods},
          {"blind", each.blind},
          {"reporting", !each.node.silent},
          {"guarded", each.guarded},
          {"containersLeftBehind", each.left_behind ? Document(*each.left_behind) : Document()},
          {"causes", output::Describe(each.causes, each.bytes)},
          {"storms", output::Describe(each.storms)}};
}

void PrintNodes(const Survey& survey, bool wide) {
  const auto size = [&](std::uint64_t bytes) {
    return fmt::format("{} ({}%)", base::HumanSize(bytes), 100 * bytes / survey.marks.limit);
  };
  std::vector<std::string_view> headings{"NODE",       "LEVEL", "CONTAINERS", "SANDBOXES",
                                         "TERMINATED", "GUARD", "TOP CAUSE"};
  if (wide)
    headings.insert(headings.end(), {"LIVE PODS", "LEFT BEHIND", "RUNTIME", "HEAVIEST FIELD"});
  output::Table table(headings);
  for (const NodeEstimate& each : survey.nodes) {
    const Cause* top = each.causes.empty() ? nullptr : &each.causes.front();
    const std::vector<std::string> cells{
        each.node.name,
        fmt::format("{}{}{}{}", Name(each.level), each.blind ? ",BLIND" : "",
                    each.in_storm() ? ",STORM" : "", each.node.silent ? ",NOT-REPORTING" : ""),
        size(each.bytes.containers),
        size(each.bytes.sandboxes),
        std::to_string(each.terminated_pods),
        each.guarded ? "yes" : "no",
        each.in_storm() && !each.at_risk() ? WorkloadName(each.storms.front())
        : top != nullptr                   ? output::WorkloadName(*top)
                                           : "",
        std::to_string(each.live_pods),
        each.left_behind ? std::to_string(*each.left_behind) : "",
        each.node.runtime,
        top != nullptr ? output::HeaviestField(*top) : ""};
    table.Add(std::vector<std::string_view>(cells.begin(), cells.begin() + std::ssize(headings)));
  }
  table.Print();
}

// A DaemonSet's may be on every node.
void PrintStorms(const Survey& survey) {
  constexpr std::size_t kMostShown = 10;
  const base::Time now = std::chrono::system_clock::now();
  TextSet<std::string> shown;
  for (const NodeEstimate& each : survey.nodes) {
    for (const Storm& storm : each.storms) {
      if (shown.size() >= kMostShown || !shown.insert(WorkloadName(storm)).second) continue;
      if (shown.size() == 1) Write("\nRejected pods:\n");
      Write(base::Printable(
                fmt::format("  {}: {} {}", each.node.name, Sentence(storm, now), Remedy(storm))) +
            "\n");
    }
  }
}

void PrintConclusion(const Survey& survey) {
  const auto blind = std::ranges::count(survey.nodes, true, &NodeEstimate::blind);
  const auto at = [&](Level level) {
    return std::ranges::count(survey.nodes, level, &NodeEstimate::level);
  };
  Write(fmt::format(
      "\n{}: {} blind, {} over, {} high, {} with a guard. Sizes are estimates from the pods in the "
      "API, "
      "so a real list can be larger.\n",
      base::Count(survey.nodes.size(), "node"), blind, at(Level::kOver), at(Level::kHigh),
      std::ranges::count(survey.nodes, true, &NodeEstimate::guarded)));
  if (const auto silent = std::ranges::count_if(
          survey.nodes, [](const NodeEstimate& each) { return each.node.silent; });
      silent > 0)
    Write(fmt::format(
        "The kubelet of {} has stopped reporting, for a reason that this command cannot see.\n",
        base::Count(silent, "node")));
  for (const std::string& note : survey.notes) Write(base::Printable(note) + "\n");
  const NodeEstimate& worst = survey.nodes.front();
  if (!worst.at_risk())
    return Write(worst.in_storm()
                     ? "\nNo list is near its limit, but pods are being rejected; see above.\n"
                     : "\nNo list is near its limit.\n");
  Write(fmt::format(
      "\nNext:\n  Log in to {}, and measure it. That also tells how to make room.\n    {}\n",
      base::Printable(worst.node.name),
      output::Paint(output::Style::kBold, "sudo cri-guard inspect")));
}

}  // namespace

void PrintFleet(const Survey& survey, const Settings& settings) {
  constexpr std::size_t kCausesShown = 5;
  const Sizes& whole = survey.bytes_of_causes;
  if (settings.output != Output::kTable) {
    return output::Print(
        {{"limitBytes", survey.marks.limit},
         {"causes", output::Describe(survey.causes, whole)},
         {"notes", survey.notes}},
        "nodes", survey.nodes.size(), [&](std::size_t i) { return DescribeNode(survey.nodes[i]); },
        settings.output);
  }
  if (survey.nodes.empty()) return Write("No nodes were found.\n");
  PrintNodes(survey, settings.wide);
  const NodeEstimate& worst = survey.nodes.front();
  output::PrintCauses(std::span(survey.causes).first(std::min(kCausesShown, survey.causes.size())),
                      whole,
                      /*with_remedies=*/worst.at_risk());
  PrintStorms(survey);
  PrintConclusion(survey);
}

}  // namespace guard::fleet
