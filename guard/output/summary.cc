#include <array>

#include "base/text.h"
#include "guard/explain/advice.h"
#include "guard/explain/tally.h"
#include "guard/output/causes.h"
#include "guard/output/first_screen.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"
#include "guard/plan/forecast.h"

namespace guard::output {
namespace {

using base::Count;
using base::HumanSize;

constexpr std::size_t kRowsShown = 5;
constexpr std::size_t kPodsInDocument = 20;

// The verdict on the pod's newest sandbox, or else on its first container.
Reason VerdictOn(const Plan& plan, const Pod* pod) {
  const auto index = static_cast<Index>(pod - plan.index.pods.data());
  const auto sandboxes = plan.index.of_pod.sandboxes[index];
  if (sandboxes.empty()) {
    return plan.verdicts.containers[plan.index.of_pod.containers[index].front()].reason;
  }
  const Index newest = std::ranges::max(
      sandboxes, {}, [&](Index i) { return plan.seen.runtime.sandboxes.items[i].created_at; });
  return plan.verdicts.sandboxes[newest].reason;
}

Document Describe(const Plan& plan, const PerList<Measure>& after) {
  const Tally exited = InState(plan.seen.runtime.containers, cri::ContainerState::kExited);
  Document document{{"level", Name(plan.level)},
                    {"blind", output::Describe(BlindnessOf(plan), plan.seen.machine.now)},
                    {"limitBytes", plan.marks.limit},
                    {"lists", output::Describe(plan.lists)},
                    {"exited", {{"items", exited.items}, {"bytes", exited.bytes}}},
                    {"incoming",
                     {{"pods", plan.incoming.pods},
                      {"containersBytes", plan.incoming.bytes.containers},
                      {"sandboxesBytes", plan.incoming.bytes.sandboxes}}},
                    {"deadItems",
                     {{"count", plan.budget.dead},
                      {"budget", plan.budget.most ? Document(*plan.budget.most) : Document()}}},
                    {"afterPrune", output::Describe(after)},
                    {"namespaces", Document::array()},
                    {"pods", Document::array()},
                    {"reasons", Document::object()},
                    {"terminatedPods", nullptr},
                    {"apiProblem", nullptr}};
  for (const Namespace* each : Heaviest(plan.index.namespaces, SIZE_MAX, Total)) {
    document["namespaces"].push_back({{"name", each->name}, {"bytes", Total(each->bytes)}});
  }
  for (const Pod* pod : Heaviest(plan.index.pods, kPodsInDocument, Total)) {
    document["pods"].push_back({{"namespace", plan.index.namespaces[pod->pod_namespace].name},
                                {"name", pod->name},
                                {"bytes", Total(pod->bytes)},
                                {"reason", Name(VerdictOn(plan, pod))}});
  }
  for (const auto& [reason, tally] : ByReason(plan)) {
    document["reasons"][std::string(reason)] = {{"items", tally.items}, {"bytes", tally.bytes}};
  }
  if (plan.terminated)
    document["terminatedPods"] = output::Describe(*plan.terminated, plan.seen.machine.now);
  if (!plan.trusts_api()) document["apiProblem"] = plan.verdicts.api_untrusted_reason;
  return document;
}

void PrintTotals(const Plan& plan, const PerList<Measure>& after) {
  const PerList<Measure>& lists = plan.lists;
  const Tally exited = InState(plan.seen.runtime.containers, cri::ContainerState::kExited);
  Write(fmt::format("\nExited containers: {} ({})\n", exited.items, HumanSize(exited.bytes)));
  Write(fmt::format("Dead items:        {}, and the budget is {}\n", plan.budget.dead,
                    plan.budget.most ? std::to_string(*plan.budget.most) : "off"));
  if (plan.incoming.pods > 0) {
    Write(fmt::format("Yet to start:      {} (about {})\n", Count(plan.incoming.pods, "pod"),
                      HumanSize(Total(plan.incoming.bytes))));
  }
  Write(fmt::format("Removable:         {}\n", HumanSize(Total(plan.reclaimable))));
  Write(fmt::format("A prune frees:     {} ({}, {})\n",
                    HumanSize(TotalBytes(lists) - TotalBytes(after)),
                    Count(lists.containers.items - after.containers.items, "container"),
                    Count(lists.sandboxes.items - after.sandboxes.items, "sandbox")));
  if (const std::string held = HeldBack(plan); !held.empty())
    Write(Wrap(held, "Note:              "));
}

void PrintOwners(const Plan& plan) {
  if (plan.index.namespaces.empty()) return;
  Table namespaces{"HEAVIEST NAMESPACES", "CONTAINERS", "SANDBOXES"};
  for (const Namespace* each : Heaviest(plan.index.namespaces, kRowsShown, Total)) {
    namespaces.Add({NameOrNone(each->name), HumanSize(each->bytes.containers),
                    HumanSize(each->bytes.sandboxes)});
  }
  Write("\n");
  namespaces.Print();
  if (plan.index.pods.empty()) return;
  Table pods{"HEAVIEST PODS", "CONTAINERS", "SANDBOXES", "VERDICT"};
  for (const Pod* pod : Heaviest(plan.index.pods, kRowsShown, Total)) {
    pods.Add({fmt::format("{}/{}", plan.index.namespaces[pod->pod_namespace].name, pod->name),
              HumanSize(pod->bytes.containers), HumanSize(pod->bytes.sandboxes),
              Name(VerdictOn(plan, pod))});
  }
  Write("\n");
  pods.Print();
}

// Each with its key in JSON, and its title.
std::array<std::tuple<const char*, const char*, Chosen>, 4> Discovery(
    const Observation& observation, const Settings& settings) {
  constexpr std::array kCalls{"unknown", "unary", "streaming"};
  const Chosen lists{kCalls.at(static_cast<std::size_t>(observation.kubelet_lists)),
                     std::string(observation.kubelet_lists_source)};
  return {{{"socket", "socket", settings.discovered.socket},
           {"kubeconfig", "kubeconfig", settings.discovered.kubeconfig},
           {"nodeName", "node name", settings.discovered.node_name},
           {"kubeletLists", "kubelet's lists", lists}}};
}

}  // namespace

void PrintSummary(const Plan& plan, std::span<const Finding> findings, const Settings& settings) {
  const std::vector<Advice> advice =
      WithFindings(findings, Advise(plan, settings.policy), plan.level);
  const PerList<Measure> after = Forecast(plan, settings.policy).plan().after;
  const bool table = settings.output == Output::kTable;
  const std::vector<Cause> causes =
      FindCauses(plan.seen, plan.index, table ? kRowsShown : kPodsInDocument);
  const Sizes whole{plan.seen.runtime.containers.bytes, plan.seen.runtime.sandboxes.bytes};
  if (!table) {
    Document document = Describe(plan, after);
    document["causes"] = Describe(causes, whole);
    document["findings"] = Describe(findings, settings);
    document["next"] = Describe(advice, settings);
    for (const auto& [key, title, chosen] : Discovery(plan.seen, settings))
      document["discovery"][key] = {{"value", chosen.value}, {"source", chosen.source}};
    return Print(document, settings.output);
  }
  PrintFirstScreen(plan, findings, causes, advice, settings);
  if (!settings.wide) return;
  PrintTotals(plan, after);
  PrintCauses(causes, whole, /*with_remedies=*/HasPile(plan));
  PrintOwners(plan);
  if (plan.terminated) PrintTerminatedSummary(*plan.terminated, plan.seen.machine.now);
  Table used{"USED", "VALUE", "FROM"};
  for (const auto& [key, title, chosen] : Discovery(plan.seen, settings))
    used.Add({title, chosen.value, chosen.source});
  Write("\n");
  used.Print();
}

}  // namespace guard::output
