#include <algorithm>
#include <map>

#include "base/text.h"
#include "guard/explain/holds.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

using Counts = std::vector<std::pair<std::string_view, std::uint64_t>>;

// Most first.
Counts CountBy(const Terminated& terminated, std::string ApiPod::*field) {
  std::map<std::string_view, std::uint64_t> counts;
  for (const ApiPod* pod : terminated.pods) ++counts[pod->*field];
  Counts ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), &Counts::value_type::second);
  return ranked;
}

Document Describe(const Counts& counts) {
  Document list = Document::array();
  for (const auto& [name, count] : counts) list.push_back({{"name", name}, {"count", count}});
  return list;
}

void PrintCounts(std::string_view title, const Counts& counts) {
  constexpr std::size_t kShown = 6;
  std::string line;
  for (std::size_t i = 0; i < std::min(counts.size(), kShown); ++i) {
    line += fmt::format("{}{} {}", i == 0 ? "" : ", ", base::Printable(counts[i].first),
                        counts[i].second);
  }
  if (counts.size() > kShown) line += fmt::format(", and {} more", counts.size() - kShown);
  Write(fmt::format("  {:<14}{}\n", title, line));
}

}  // namespace

Document Describe(std::span<const Storm> storms) {
  Document list = Document::array();
  for (const Storm& storm : storms) {
    list.push_back({{"namespace", storm.pod_namespace},
                    {"ownerKind", TextOrNull(storm.owner.kind)},
                    {"ownerName", storm.owner.name},
                    {"pods", storm.pods},
                    {"podsPerSecond", storm.pods_per_second},
                    {"lastAt", base::FormatTime(storm.newest)},
                    {"goesOn", storm.goes_on},
                    {"reason", storm.rejection.reason},
                    {"message", storm.rejection.message},
                    {"remedy", Remedy(storm)}});
  }
  return list;
}

Document Describe(const Terminated& terminated, base::Time now) {
  return {{"count", terminated.pods.size()},
          {"threshold", terminated.threshold},
          {"heldByFinalizers", terminated.held_by_finalizer.size()},
          {"namespaces", Describe(CountBy(terminated, &ApiPod::pod_namespace))},
          {"causes", Describe(CountBy(terminated, &ApiPod::cause))},
          {"storms", output::Describe(std::span<const Storm>(FindStorms(terminated.pods, now)))}};
}

void PrintTerminatedSummary(const Terminated& terminated, base::Time now) {
  const Style style = terminated.over() ? Style::kWarning : Style::kGood;
  Write(fmt::format("\nTerminated pods: {}, {} the threshold of {}\n",
                    Paint(style, std::to_string(terminated.pods.size())),
                    terminated.over() ? "over" : "within", terminated.threshold));
  if (const auto& held = terminated.held_by_finalizer; !held.empty()) {
    Write(Wrap(
        fmt::format("Not counted: {} that finished and were deleted, but that a finalizer keeps "
                    "in the API. Fix the controller that owns the finalizer.",
                    base::Count(held.size(), "pod")),
        "  "));
    PrintCounts("by finalizer:", CountBy({.pods = held}, &ApiPod::finalizer));
  }
  if (terminated.pods.empty()) return;
  PrintCounts("by namespace:", CountBy(terminated, &ApiPod::pod_namespace));
  PrintCounts("by cause:", CountBy(terminated, &ApiPod::cause));
  // One that goes on is a finding.
  for (const Storm& storm : FindStorms(terminated.pods, now)) {
    if (!storm.goes_on) Write(Wrap(Sentence(storm, now) + " " + Remedy(storm), "  "));
  }
  const auto of_jobs = std::ranges::count_if(terminated.pods, [](const ApiPod* pod) {
    return pod->owner.kind == "Job" || pod->owner.kind == "CronJob";
  });
  if (of_jobs > 0) {
    Write(fmt::format("  Jobs own {} of them: set ttlSecondsAfterFinished on those Jobs.\n",
                      of_jobs));
  }
}

void PrintSurplus(const Plan& plan, const Settings& settings) {
  const Terminated& terminated = *plan.terminated;
  const base::Time now = plan.seen.machine.now;
  const Listing& listing = settings.listing;
  Table table{"NAMESPACE", "NAME", "CAUSE", "ENDED", "DELETABLE", "HELD BY"};
  Document pods = Document::array();
  for (const Surplus& each : ChooseSurplus(terminated, plan.index, settings.policy, now)) {
    const ApiPod* pod = each.pod;
    if (!listing.pod_namespace.empty() && listing.pod_namespace != pod->pod_namespace) continue;
    if (listing.quiet) Write(base::Printable(pod->pod_namespace + "/" + pod->name) + "\n");
    table.Add({pod->pod_namespace, pod->name, pod->cause, base::HumanAge(pod->age_start(), now),
               each.due() ? "now" : "not yet", HoldOf(each, now)});
    pods.push_back({{"namespace", pod->pod_namespace},
                    {"name", pod->name},
                    {"uid", pod->uid},
                    {"cause", pod->cause},
                    {"endedAt", base::FormatTime(pod->age_start())},
                    {"due", each.due()},
                    {"heldBy", each.due() ? Document() : Document(Name(each.hold))},
                    {"heldUntil", TimeOrNull(each.held_until)}});
  }
  if (listing.quiet) return;
  if (settings.output == Output::kTable) return table.Print();
  Print({{"count", terminated.pods.size()},
         {"threshold", terminated.threshold},
         {"pods", std::move(pods)}},
        settings.output);
}

}  // namespace guard::output
