#include <fmt/format.h>

#include <algorithm>

#include "guard/fleet/print.h"
#include "guard/output/document.h"
#include "guard/output/terminal.h"

namespace guard::fleet {
namespace {

// A list of exactly the limit still passes.
std::uint64_t PodsUntilFull(const Workload& workload, const Settings& settings) {
  return settings.message_limit / workload.heavier() + 1;
}

output::Document DescribeWorkload(const Workload& each, const Options& options,
                                  const Settings& settings) {
  using output::Document;
  return {{"kind", each.kind},
          {"namespace", each.pod_namespace.empty() ? Document() : Document(each.pod_namespace)},
          {"name", each.name},
          {"source", each.source},
          {"sandboxBytes", each.bytes.sandboxes},
          {"containersBytes", each.bytes.containers},
          {"podsUntilFull", PodsUntilFull(each, settings)},
          {"heaviestField", each.field.empty() ? Document() : Document(each.field)},
          {"heaviestFieldBytes", each.field_bytes},
          {"tooHeavy", TooHeavy(each, options)}};
}

}  // namespace

void PrintWeights(const Manifests& manifests, const Options& options, const Settings& settings) {
  using base::HumanSize;
  const std::vector<Workload>& workloads = manifests.workloads;
  if (settings.output != Output::kTable) {
    return output::Print(
        {{"limitBytes", settings.message_limit}, {"otherObjects", manifests.other_objects}},
        "workloads", workloads.size(),
        [&](std::size_t i) { return DescribeWorkload(workloads[i], options, settings); },
        settings.output);
  }
  if (manifests.other_objects > 0) {
    output::Write(base::Printable(fmt::format("Skipped {} in which no pod was found: {}.",
                                              base::Count(manifests.other_objects, "object"),
                                              fmt::join(manifests.other_kinds, ", "))) +
                  "\n");
  }
  if (workloads.empty()) return output::Write("The input makes no pods.\n");
  output::Table table{"KIND", "NAME", "SANDBOX", "CONTAINERS", "PODS UNTIL FULL", "HEAVIEST FIELD"};
  for (const Workload& each : workloads) {
    table.Add(
        {each.kind, each.name, HumanSize(each.bytes.sandboxes), HumanSize(each.bytes.containers),
         std::to_string(PodsUntilFull(each, settings)),
         each.field.empty() ? "" : fmt::format("{}, {}", each.field, HumanSize(each.field_bytes))});
  }
  table.Print();
  output::Write(
      "\nSizes are what one pod adds to each list. That many pods on one node, running or "
      "finished, "
      "blind its kubelet.\n");
  if (std::ranges::any_of(workloads, &Workload::applied_bytes)) {
    output::Write(
        "A bare Pod includes the copy of its manifest that kubectl apply adds. For Helm, kubectl "
        "create or --server-side, pass --client-side-apply=false.\n");
  }
  for (const Workload& each : workloads) {
    if (!TooHeavy(each, options)) continue;
    output::Write(base::Printable(fmt::format(
                      "{}: a pod of {} {} adds {} to a list, which is over --max-pod-bytes ({}).{}",
                      each.source, each.kind, each.name, HumanSize(each.heavier()),
                      HumanSize(options.max_pod_bytes),
                      each.field.empty() ? "" : fmt::format(" Make {} smaller.", each.field))) +
                  "\n");
  }
}

}  // namespace guard::fleet
