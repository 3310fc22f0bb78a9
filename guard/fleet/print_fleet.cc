#include <algorithm>

#include "guard/fleet/print.h"
#include "guard/output/causes.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::fleet {
namespace {

using output::Document;
using output::OrNull;
using output::Write;

std::string_view SourceOf(const NodeEstimate& node) {
  return node.measured ? "measured" : "estimated";
}

std::string ListSize(std::uint64_t bytes, const NodeEstimate& node) {
  return fmt::format("{} ({}%)", base::HumanSize(bytes), 100 * bytes / node.limit);
}

// "1500 > 1000"
std::string Against(std::uint64_t count, std::optional<std::uint64_t> most) {
  return most && count > *most ? fmt::format("{} > {}", count, *most) : std::to_string(count);
}

std::string TopCause(const NodeEstimate& node) {
  if (node.in_storm() && !node.at_risk()) return WorkloadName(node.storms.front());
  const ListKind list = Fuller(node.bytes);
  if (2 * node.bytes_of_pods[list] < node.bytes[list]) return "items that the API does not show";
  return node.causes.empty() ? "" : output::WorkloadName(node.causes.front());
}

Document DescribeNode(const NodeEstimate& each) {
  return {
      {"name", each.node.name},
      {"sizes", SourceOf(each)},
      {"measuredAt", output::TimeOrNull(each.measured ? each.node.guard_heartbeat : std::nullopt)},
      {"limitBytes", each.limit},
      {"containersBytes", each.bytes.containers},
      {"sandboxesBytes", each.bytes.sandboxes},
      {"level", Name(each.level)},
      {"needsAttention", each.needs_attention()},
      {"deadItems", each.dead_items},
      {"budget", OrNull(each.budget)},
      {"terminatedPods", each.terminated_pods},
      {"terminatedThreshold", OrNull(each.terminated_threshold)},
      {"blind", each.blind},
      {"reporting", !each.node.silent},
      {"guarded", each.guarded},
      {"containersLeftBehind", OrNull(each.left_behind)},
      {"causes", output::Describe(each.causes, each.bytes)},
      {"storms", output::Describe(each.storms)}};
}

void PrintNodes(std::span<const NodeEstimate> nodes, bool wide) {
  std::vector<std::string_view> headings{"NODE", "LEVEL",      "CONTAINERS", "SANDBOXES", "SIZES",
                                         "DEAD", "TERMINATED", "GUARD",      "TOP CAUSE"};
  if (wide)
    headings.insert(headings.end(), {"LIVE PODS", "LEFT BEHIND", "RUNTIME", "HEAVIEST FIELD"});
  output::Table table(headings);
  for (const NodeEstimate& each : nodes) {
    const Cause* top = each.causes.empty() ? nullptr : &each.causes.front();
    const std::vector<std::string> cells{
        each.node.name,
        fmt::format("{}{}{}{}", Name(each.level), each.blind ? ",BLIND" : "",
                    each.in_storm() ? ",STORM" : "", each.node.silent ? ",NOT-REPORTING" : ""),
        ListSize(each.bytes.containers, each),
        ListSize(each.bytes.sandboxes, each),
        std::string(SourceOf(each)),
        Against(each.dead_items, each.budget),
        Against(each.terminated_pods, each.terminated_threshold),
        each.guarded ? "yes" : "no",
        TopCause(each),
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
      Write(output::Wrap(
          fmt::format("{}: {} {}", each.node.name, Sentence(storm, now), Remedy(storm)), "  "));
    }
  }
}

template <typename Test>
std::size_t CountNodes(const Survey& survey, Test test) {
  return static_cast<std::size_t>(std::ranges::count_if(survey.nodes, test));
}

// The first `shown` nodes have a row.
void PrintTheRest(const Survey& survey, std::size_t shown, std::size_t urgent) {
  const std::size_t well = survey.nodes.size() - urgent;
  std::string text;
  if (urgent > shown)
    text = fmt::format("Also in need of attention: {}. ", base::Count(urgent - shown, "node"));
  if (well > 0) {
    const NodeEstimate& fullest = survey.nodes[urgent];
    text += fmt::format("Fine: {}; the fullest is {}, at {}, {}. ", base::Count(well, "node"),
                        fullest.node.name, ListSize(fullest.bytes[Fuller(fullest.bytes)], fullest),
                        SourceOf(fullest));
  }
  Write(output::Wrap(text + "To see every node, add -o wide."));
}

void PrintTotals(const Survey& survey) {
  const auto at = [&](Level level) {
    return std::ranges::count(survey.nodes, level, &NodeEstimate::level);
  };
  const std::size_t estimated = survey.nodes.size() - CountNodes(survey, &NodeEstimate::measured);
  std::string text = fmt::format(
      "{}: {} blind, {} over the limit, {} high, {} over the budget of dead items, {} with too "
      "many terminated pods, {} with a guard.",
      base::Count(survey.nodes.size(), "node"), CountNodes(survey, &NodeEstimate::blind),
      at(Level::kOver), at(Level::kHigh), CountNodes(survey, &NodeEstimate::over_budget),
      CountNodes(survey, &NodeEstimate::over_threshold),
      CountNodes(survey, &NodeEstimate::guarded));
  if (estimated > 0)
    text += fmt::format(
        " For {}, sizes are estimates from the pods in the API, so a real list can be larger.",
        base::Count(estimated, "node"));
  const std::size_t mute =
      CountNodes(survey, [](const NodeEstimate& each) { return each.guarded && !each.measured; });
  if (mute > 0) {
    text += fmt::format(
        " The guard of {} publishes no measurement, so the estimate counts what it has removed. "
        "Check its version, --dry-run and --node-condition.",
        base::Count(mute, "node"));
  }
  const std::size_t silent =
      CountNodes(survey, [](const NodeEstimate& each) { return each.node.silent; });
  Write("\n" + output::Wrap(text));
  if (silent > 0) {
    Write(output::Wrap(fmt::format(
        "The kubelet of {} has stopped reporting, for a reason that this command cannot see.",
        base::Count(silent, "node"))));
  }
  for (const std::string& note : survey.notes) Write(output::Wrap(note));
}

void PrintNextStep(const NodeEstimate& worst) {
  if (worst.in_storm() && !worst.at_risk())
    return Write("\nNo list is near its limit, but pods are being rejected; see above.\n");
  if (!worst.at_risk()) Write("\nNo list is near its limit.\n");
  if (!worst.needs_attention()) return;
  Write(fmt::format(
      "\nNext:\n{}    {}\n",
      output::Wrap(fmt::format("Log in to {}, and look at it. That also tells how to make room.",
                               worst.node.name),
                   "  "),
      output::Paint(output::Style::kBold, "sudo cri-guard inspect")));
}

}  // namespace

void PrintFleet(const Survey& survey, const Settings& settings) {
  constexpr std::size_t kCausesShown = 5;
  constexpr std::size_t kNodesShown = 20;
  const Sizes& whole = survey.bytes_of_causes;
  if (settings.output != Output::kTable) {
    return output::Print(
        {{"limitBytes", settings.message_limit},
         {"causes", output::Describe(survey.causes, whole)},
         {"notes", survey.notes}},
        "nodes", survey.nodes.size(), [&](std::size_t i) { return DescribeNode(survey.nodes[i]); },
        settings.output);
  }
  if (survey.nodes.empty()) return Write("No nodes were found.\n");
  const std::size_t urgent = CountNodes(survey, &NodeEstimate::needs_attention);
  const std::size_t shown = settings.wide ? survey.nodes.size() : std::min(urgent, kNodesShown);
  if (shown > 0) PrintNodes(std::span(survey.nodes).first(shown), settings.wide);
  if (shown < survey.nodes.size()) PrintTheRest(survey, shown, urgent);
  if (shown > 0) {
    output::PrintCauses(
        std::span(survey.causes).first(std::min(kCausesShown, survey.causes.size())), whole,
        /*with_remedies=*/urgent > 0);
  }
  PrintStorms(survey);
  PrintTotals(survey);
  PrintNextStep(survey.nodes.front());
}

}  // namespace guard::fleet
