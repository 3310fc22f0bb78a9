#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "guard/fleet/pod_draft.h"
#include "guard/fleet/print.h"
#include "guard/output/document.h"
#include "guard/output/terminal.h"

namespace guard::fleet {
namespace {

using base::HumanSize;
using output::Document;
using output::TextOrNull;
using output::Wrap;
using output::Write;

// A list of exactly the limit still passes.
std::uint64_t PodsUntilFull(const Workload& workload, const Settings& settings) {
  return settings.message_limit / workload.heavier() + 1;
}

bool CanBlindANode(const Workload& workload, const Settings& settings) {
  return workload.pods_kept >= PodsUntilFull(workload, settings);
}

std::string NameOfPod(const Workload& each) {
  return each.part.empty() ? each.name : fmt::format("{}/{}", each.name, each.part);
}

Document DescribeWorkload(const Workload& each, const Options& options, const Settings& settings) {
  return {{"kind", each.kind},
          {"namespace", TextOrNull(each.pod_namespace)},
          {"name", each.name},
          {"part", TextOrNull(each.part)},
          {"source", each.source},
          {"sandboxBytes", each.bytes.sandboxes},
          {"containersBytes", each.bytes.containers},
          {"partial", each.partial},
          {"podsUntilFull", PodsUntilFull(each, settings)},
          {"podsKept", each.pods_kept == 0 ? Document() : Document(each.pods_kept)},
          {"canBlindANode", CanBlindANode(each, settings)},
          {"heaviestField", TextOrNull(each.field)},
          {"heaviestFieldBytes", each.field_bytes},
          {"tooHeavy", TooHeavy(each, options)}};
}

Document DescribeSkipped(const std::vector<Skipped>& skipped, const Options& options) {
  constexpr std::array kReasons{"no-pods", "not-a-manifest", "not-weighed", "unreadable"};
  Document list = Document::array();
  for (const Skipped& each : skipped) {
    list.push_back({{"source", each.source},
                    {"kind", TextOrNull(each.kind)},
                    {"name", TextOrNull(each.name)},
                    {"reason", kReasons.at(static_cast<std::size_t>(each.why))},
                    {"detail", TextOrNull(each.detail)},
                    {"fails", Fails(each, options)}});
  }
  return list;
}

void PrintTable(const std::vector<Workload>& workloads, const Settings& settings) {
  output::Table table{"KIND", "NAME", "SANDBOX", "CONTAINERS", "PODS UNTIL FULL", "HEAVIEST FIELD"};
  for (const Workload& each : workloads) {
    table.Add(
        {each.kind, NameOfPod(each), HumanSize(each.bytes.sandboxes),
         each.partial ? "unknown" : HumanSize(each.bytes.containers),
         std::to_string(PodsUntilFull(each, settings)),
         each.field.empty() ? "" : fmt::format("{}, {}", each.field, HumanSize(each.field_bytes))});
  }
  table.Print();
  Write("\n" +
        Wrap("Sizes are what one pod adds to each list. That many pods on one node, running or "
             "finished, blind its kubelet."));
  if (std::ranges::any_of(workloads, &Workload::applied)) {
    Write(Wrap(
        "A bare Pod, or the pod of a Tekton run, includes the copy of its manifest that kubectl "
        "apply adds. For Helm, kubectl create or --server-side, pass --client-side-apply=false."));
  }
}

void PrintHarmless(const std::vector<Skipped>& skipped) {
  std::size_t objects = 0;
  std::set<std::string_view> kinds;
  std::vector<std::string_view> files;
  for (const Skipped& each : skipped) {
    if (each.why == Skipped::Why::kNotAManifest) files.emplace_back(each.source);
    if (each.why != Skipped::Why::kNoPods) continue;
    objects += each.count;
    kinds.insert(each.kind);
  }
  if (objects > 0) {
    Write(Wrap(fmt::format("Skipped {} in which no pod was found: {}.",
                           base::Count(objects, "object"), fmt::join(kinds, ", "))));
  }
  if (!files.empty()) {
    Write(Wrap(fmt::format("Skipped {} with no Kubernetes object: {}.",
                           base::Count(files.size(), "file"), fmt::join(files, ", "))));
  }
}

std::string HowToShrink(const Workload& each) {
  const bool copied = each.field.ends_with(kLastApplied);
  const std::string& field = copied ? each.own_field : each.field;
  return (field.empty() ? "" : fmt::format(" Make {} smaller.", field)) +
         (copied ? " Use kubectl create or --server-side, since kubectl apply adds a copy of the "
                   "manifest."
                 : "");
}

// One line each, which starts with the place, as a compiler's does.
void PrintProblems(const Manifests& manifests, const Options& options, const Settings& settings) {
  const auto line = [](const std::string& text) { Write(base::Printable(text) + "\n"); };
  std::set<std::string_view> failing_kinds;
  for (const Skipped& each : manifests.skipped) {
    if (each.why == Skipped::Why::kUnreadable)
      line(fmt::format("{}: not weighed: {}", each.source, each.detail));
    if (each.why != Skipped::Why::kNotWeighed) continue;
    line(fmt::format("{}: not weighed: {} {}. {}", each.source, each.kind, each.name, each.detail));
    if (Fails(each, options)) failing_kinds.insert(each.kind);
  }
  if (!failing_kinds.empty()) {
    line(
        fmt::format("A pod that is not weighed does not pass --max-pod-bytes. To accept that, add "
                    "--allow-unweighed={}",
                    base::ShellWord(fmt::format("{}", fmt::join(failing_kinds, ",")))));
  }
  for (const Workload& each : manifests.workloads) {
    if (CanBlindANode(each, settings)) {
      line(fmt::format(
          "{}: {} {} can blind a node by itself. Its completions, retries and history keep "
          "up to {} pods, and {} on one node are enough. Lower those, or make the pod smaller.",
          each.source, each.kind, NameOfPod(each), each.pods_kept, PodsUntilFull(each, settings)));
    }
    if (!TooHeavy(each, options)) continue;
    line(fmt::format(
        "{}: a pod of {} {} adds {}{} to a list, which is over --max-pod-bytes ({}).{}",
        each.source, each.kind, NameOfPod(each), each.partial ? "at least " : "",
        HumanSize(each.heavier()), HumanSize(options.max_pod_bytes), HowToShrink(each)));
  }
}

}  // namespace

void PrintWeights(const Manifests& manifests, const Options& options, const Settings& settings) {
  const auto& [workloads, skipped] = manifests;
  const auto count = [&](Skipped::Why why) {
    std::size_t sum = 0;
    for (const Skipped& each : manifests.skipped) sum += each.why == why ? each.count : 0;
    return sum;
  };
  if (settings.output != Output::kTable) {
    return output::Print(
        {{"limitBytes", settings.message_limit},
         {"otherObjects", count(Skipped::Why::kNoPods)},
         {"skipped", DescribeSkipped(skipped, options)}},
        "workloads", workloads.size(),
        [&](std::size_t i) { return DescribeWorkload(manifests.workloads[i], options, settings); },
        settings.output);
  }
  if (!workloads.empty()) PrintTable(workloads, settings);
  PrintHarmless(skipped);
  if (workloads.empty() && count(Skipped::Why::kNotWeighed) + count(Skipped::Why::kUnreadable) == 0)
    Write("The input makes no pods.\n");
  PrintProblems(manifests, options, settings);
}

}  // namespace guard::fleet
