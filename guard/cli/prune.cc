#include <optional>

#include "guard/cli/commands.h"
#include "guard/cycle.h"
#include "guard/report/notices.h"
#include "guard/report/prune_report.h"
#include "guard/report/terminal.h"
#include "guard/wiring/station.h"

namespace guard::cli {

Result Prune(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const OneShot once, ConnectOnce(settings));
  Station& station = *once.station;

  report::Progress progress;
  std::optional<cri::RemoverClient> remover;
  std::optional<Executor> executor;
  if (!settings.dry_run) {
    executor.emplace(
        station.runtime, remover.emplace(station.connection),
        Executor::Options{.on_removed =
                              [&](const Removal& removal) {
                                progress.Clear();
                                report::LogRemoval(removal);
                              },
                          .on_failure =
                              [&](const Failure& failure) {
                                progress.Clear();
                                report::LogFailure(failure);
                              },
                          .on_progress = std::bind_front(&report::Progress::Show, &progress)});
  }

  progress.Say("reading the node");
  bool first = true;
  Cycle cycle(station.observer, executor ? &*executor : nullptr, settings.policy);
  const absl::StatusOr<CycleResult> result =
      cycle.Run([&](const Observation& observation, const Plan& plan) {
        progress.Clear();
        if (!std::exchange(first, false)) return;
        report::WarnOfGaps(observation, plan);
        if (settings.policy.assume_finished && plan.verdicts.api_doubt.empty()) {
          base::Log(base::Severity::kWarning,
                    "--assume-finished is ignored: the API says which pods are finished");
        }
      });
  progress.Clear();
  RETURN_IF_ERROR(result.status());

  report::PrintPrune(*result, settings.output);
  if (!result->after_measured) return absl::UnavailableError(result->failures.back().message);
  if (result->removed.empty() && !result->failures.empty()) return Exit::kFailed;
  return ExitFor(result->level());
}

}  // namespace guard::cli
