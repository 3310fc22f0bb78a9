#include <algorithm>
#include <optional>

#include "base/threads.h"
#include "guard/cli/commands.h"
#include "guard/cycle.h"
#include "guard/report/notices.h"
#include "guard/report/prune_report.h"
#include "guard/report/terminal.h"
#include "guard/wiring/armoury.h"

namespace guard::cli {
namespace {

constexpr std::chrono::minutes kLongestVigil{3};
constexpr std::chrono::seconds kVigilInterval{2};

Journal::Listeners LogAround(report::Progress& progress) {
  return {.on_removed =
              [&](const Removal& removal) {
                progress.Clear();
                report::LogRemoval(removal);
              },
          .on_failure =
              [&](const Failure& failure) {
                progress.Clear();
                report::LogFailure(failure);
              },
          // One bar spans the rounds, each of which counts from zero.
          .on_progress =
              [&progress, steps = std::size_t{0}](std::size_t done, std::size_t total) mutable {
                ++steps;
                progress.Show(steps, steps + total - done);
              }};
}

bool Lingers(const CycleResult& result, const ApiView& api) {
  return std::ranges::any_of(result.removed, [&](const Removal& removal) {
    const bool evicted = removal.kind == Kind::kPod && removal.reason == kEvicted;
    return evicted && (!api.fresh || api.pods->contains(removal.id));
  });
}

// A kubelet that regains its sight may start evicted pods once more, and be blinded again. Once
// they have left the API, it has finished with them.
void KeepVigil(Cycle& cycle, PodSource& pods, report::Progress& progress, CycleResult& result) {
  const auto deadline = base::Steady::now() + kLongestVigil;
  for (bool lingers = Lingers(result, {}); lingers;) {
    if (base::Steady::now() > deadline) {
      progress.Clear();
      return base::Log(base::Severity::kWarning,
                       "some evicted pods are still in the API; run cri-guard inspect again later");
    }
    progress.Say("waiting for the evicted pods to leave the API");
    base::Sleep(kVigilInterval, {});
    const ApiView api = pods.Refresh();
    if (absl::StatusOr<CycleResult> next = cycle.Run(); next.ok()) Extend(result, *std::move(next));
    lingers = Lingers(result, api);
  }
}

}  // namespace

Result Prune(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const OneShot once, ConnectOnce(settings));
  report::Progress progress;
  std::optional<Armoury> armoury;
  if (!settings.dry_run) armoury.emplace(*once.station, once.api, LogAround(progress));
  Cycle cycle(once.station->observer, armoury ? armoury->means() : nullptr, settings.policy);

  progress.Say("reading the node");
  bool first = true;
  bool had_api = false;
  absl::StatusOr<CycleResult> result =
      cycle.Run([&](const Observation& observation, const Plan& plan) {
        progress.Clear();
        const bool has_api = plan.verdicts.api_doubt.empty();
        const bool lost_api = std::exchange(had_api, has_api) && !has_api;
        if (!std::exchange(first, false) && !lost_api) return;
        report::WarnOfGaps(observation, plan);
        if (settings.policy.assume_finished && has_api) {
          base::Log(base::Severity::kWarning,
                    "--assume-finished is ignored: the API says which pods are finished");
        }
      });
  if (result.ok() && armoury) {
    KeepVigil(cycle, *once.pods, progress, *result);
    cycle.Collect(base::Steady::time_point::max(), *result);
  }
  progress.Clear();
  RETURN_IF_ERROR(result.status());

  report::PrintPrune(*result, settings);
  if (!result->after_measured) return absl::UnavailableError(result->failures.back().message);
  // Another item takes the place of one that the runtime will not remove. A pod has no stand-in.
  const bool failed = std::ranges::any_of(result->failures, [&](const Failure& failure) {
    return result->removed.empty() || failure.operation != "remove";
  });
  if (failed) return Exit::kFailed;
  return ExitFor(result->level());
}

}  // namespace guard::cli
