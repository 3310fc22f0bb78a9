#include <algorithm>

#include "base/text.h"
#include "guard/cli/commands.h"
#include "guard/report/item_lists.h"
#include "guard/report/notices.h"
#include "guard/report/summary.h"
#include "guard/wiring/station.h"

namespace guard::cli {
namespace {

using Printer = void (*)(const Observation&, const Plan&, const Settings&);

Result Show(const Settings& settings, Printer print) {
  ASSIGN_OR_RETURN(const OneShot once, ConnectOnce(settings));
  ASSIGN_OR_RETURN(const Observation observation, once.station->observer.Observe());
  const Plan plan = MakePlan(observation, settings.policy);
  report::WarnOfGaps(observation, plan);
  print(observation, plan, settings);
  return ExitFor(plan.level);
}

Result ShowList(Settings settings, std::initializer_list<std::string_view> states,
                std::string_view hint, Printer print) {
  std::string& state = settings.listing.state = base::Lower(settings.listing.state);
  if (!state.empty() && std::ranges::find(states, state) == states.end()) {
    return base::Invalid("--state: '{}' is not one of {}", state, hint);
  }
  return Show(settings, print);
}

}  // namespace

Result Inspect(const Invocation& invocation) {
  return Show(invocation.settings, report::PrintSummary);
}

Result InspectContainers(const Invocation& invocation) {
  return ShowList(invocation.settings, {"created", "running", "exited", "unknown"},
                  "created, running, exited, unknown", report::PrintContainers);
}

Result InspectPods(const Invocation& invocation) {
  return ShowList(invocation.settings, {"ready", "notready"}, "ready, notready",
                  report::PrintSandboxes);
}

}  // namespace guard::cli
