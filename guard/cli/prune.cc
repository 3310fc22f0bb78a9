#include <algorithm>

#include "guard/cli/commands.h"
#include "guard/cli/interruption.h"
#include "guard/host/rescue_recorder.h"
#include "guard/kube/node_writes.h"
#include "guard/output/events.h"
#include "guard/output/notices.h"
#include "guard/output/prune_progress.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::cli {
namespace {

Listeners LogAround(output::Progress& progress, output::PruneProgress& steps,
                    output::FailureLog& failures) {
  const auto above_bar = [&](auto log) {
    return [&progress, log](const auto&... what) {
      progress.Clear();
      log(what...);
    };
  };
  return {.on_removed = above_bar(output::LogRemoval),
          .on_failure = above_bar(std::bind_front(&output::FailureLog::Add, &failures)),
          .on_progress = std::bind_front(&output::PruneProgress::Step, &steps),
          .on_stopping = above_bar(output::LogStopping),
          .on_restarting = above_bar(output::LogRestarting),
          .on_status_written = above_bar(output::LogStatusWritten)};
}

// Says at the start what cannot be seen, and again if the API is lost.
Cycle::Watcher WarnOnChange(output::Progress& progress, const Settings& settings) {
  return [&, first = true, had_api = false](const Observation& observation,
                                            const Plan& plan) mutable {
    progress.Clear();
    const bool has_api = plan.verdicts.api_untrusted_reason.empty();
    const bool lost_api = std::exchange(had_api, has_api) && !has_api;
    if (!std::exchange(first, false) && !lost_api) return;
    output::WarnOfGaps(observation, plan);
    const std::string& only = settings.policy.only_namespace;
    if (!only.empty() && std::ranges::count(plan.index.namespaces, only, &Namespace::name) == 0) {
      base::Log(base::Severity::kWarning,
                fmt::format("the runtime has nothing of namespace {}; check the name", only));
    }
    if (settings.policy.assume_finished && has_api) {
      base::Log(base::Severity::kWarning,
                "--assume-finished is ignored: the API server can confirm which pods are finished");
    }
  };
}

// A kubelet that regains its sight may start evicted pods once more, and be blinded again. Once
// they have left the API, it has finished with them.
void WaitForEvictedPods(const Cycle& cycle, State& state, output::Progress& progress,
                        CycleSummary& result) {
  base::Clock& clock = cycle.executor.clock;
  const base::Moment deadline = clock.Now() + std::chrono::minutes(3);
  const auto any_left = [&](const ApiView& api) {
    return std::ranges::any_of(state.carryover.evicted, [&](const std::string& uid) {
      return !api.fresh || api.pods->contains(uid);
    });
  };
  for (ApiView api; any_left(api);) {
    if (clock.Now() > deadline) {
      progress.Clear();
      return base::Log(base::Severity::kWarning,
                       "some evicted pods are still in the API; run cri-guard inspect again later");
    }
    progress.Say("waiting for the evicted pods to leave the API");
    if (!clock.Sleep(std::chrono::seconds(2), cycle.executor.stop)) return;
    api = cycle.observer.pods.List();
    state.cycle = {.removed_at = clock.Now()};
    cycle.Continue(state, result).IgnoreError();
  }
}

// A list is good for 30 seconds of deletions. A larger surplus needs another.
void DeleteTerminatedPods(const Cycle& cycle, State& state, CycleSummary& result) {
  while (true) {
    const std::size_t planned = state.deletions.size();
    Outcome outcome = cycle.DeleteTerminatedPods(state, base::Moment::max());
    const std::size_t gone = outcome.removed.size() + outcome.skipped.size();
    const bool ran_out_of_time =
        gone < planned && outcome.failures.empty() && !cycle.policy.dry_run;
    if (result.terminated) result.terminated->count -= gone;
    result.Add(std::move(outcome));
    base::Clock& clock = cycle.executor.clock;
    if (!ran_out_of_time ||
        !clock.Sleep(state.deletion_pace.until - clock.Now(), cycle.executor.stop))
      return;
    // The last answers were all 429.
    if (gone == 0 && state.deletion_pace.wait >= state.deletion_pace.longest) {
      return result.failures.push_back(
          {"delete",
           "cannot delete terminated pods: the API server keeps answering 429 (too many requests). "
           "Run the same command later."});
    }
    state.cycle.given_up = true;
    if (!cycle.Continue(state, result).ok()) return;
  }
}

// What was asked for and not done, although no single call failed.
std::vector<Failure> Shortfalls(const Invocation& invocation, const State& state,
                                const CycleSummary& result) {
  const Settings& settings = invocation.settings;
  std::vector<Failure> failures;
  if (state.carryover.recovery.restarts > 0) {
    const std::string& why = result.api_untrusted_reason;
    failures.push_back(
        {"restart",
         fmt::format("the kubelet was restarted, but the recovery could not continue: {}. Run the "
                     "same command again.",
                     why.empty() ? "the node's lists could not be read completely" : why)});
  }
  if (result.evictions_over_cap > 0 && result.level() == Level::kOver && !result.dry_run) {
    failures.push_back(
        {"evict", fmt::format("stopped after {} evictions, and {} more are needed. Run this "
                              "command again, or raise --max-evictions-per-cycle.",
                              settings.policy.max_evictions, result.evictions_over_cap)});
  }
  // With --kubeconfig none, the file's wish to delete is plainly not meant for this run.
  const bool meant = UsesApi(settings) || invocation.flags.contains("terminated-pods");
  if (settings.policy.terminated == TerminatedMode::kDelete && meant && !result.terminated) {
    const std::string& why = result.api_untrusted_reason;
    failures.push_back(
        {"delete",
         "cannot delete terminated pods: " +
             (why.empty() ? "the Node reports no pod capacity; pass --terminated-pod-gc-threshold"
                          : why)});
  }
  for (const Stuck& stuck : result.stuck) {
    const auto alike = [&](const Failure& failure) {
      return Gist(failure.cause) == Gist(stuck.cause);
    };
    // Where others went in their place, these may only be racing with the kubelet's own removals.
    const bool matters = result.level() != Level::kOk || result.removed.empty();
    if (matters && std::ranges::none_of(result.failures, alike))
      failures.push_back({"remove", Explain(stuck), "", stuck.cause});
  }
  return failures;
}

bool CouldNotDoItsJob(const CycleSummary& result) {
  // Another item takes the place of one that the runtime will not remove. A pod has no stand-in.
  return std::ranges::any_of(result.failures, [&](const Failure& failure) {
    return result.removed.empty() || result.level() == Level::kOver ||
           (failure.operation != "remove" && failure.operation != "list");
  });
}

// An API that refuses them does not make the prune fail. `node` is empty unless the API is trusted.
void PostEvents(kube::Client* api, const std::string& node, const CycleSummary& result,
                std::string_view cause) {
  if (api == nullptr || node.empty() || !result.acted()) return;
  std::vector<output::Happening> events = output::EventsOfRemovals(result, cause);
  if (result.kubelet_restarts > 0) events.push_back(output::KubeletRestarted());
  for (const auto& [reason, warning, message] : events) {
    const base::Time now = std::chrono::system_clock::now();
    kube::Event event{
        std::string(reason), warning, "cri-guard prune, by hand: " + message, 1, now, now};
    const absl::Status status = kube::PostEvent(*api, node, event);
    if (absl::IsCancelled(status)) return;
    if (!status.ok())
      return base::Log(base::Severity::kWarning, "no Event was posted: " + base::Message(status));
  }
}

}  // namespace

Result Prune(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const Interruption interruption;
  output::Progress progress;
  output::PruneProgress steps(progress);
  output::FailureLog failures;
  ASSIGN_OR_RETURN(const auto session,
                   RuntimeSession::Open(settings, LogAround(progress, steps, failures),
                                        interruption.shutdown()));
  Cycle& cycle = session->cycle();
  State state;
  std::vector<Advice> advice;
  RescueRecorder recorder(settings, "prune");
  output::SparedNotice spared;
  std::string node;
  cycle.watcher = [&, warn = WarnOnChange(progress, settings)](const Observation& observation,
                                                               const Plan& plan) {
    warn(observation, plan);
    steps.Saw(plan);
    if (!settings.policy.dry_run) spared.Saw(observation, plan);
    recorder.Saw(observation, plan);
    node = plan.verdicts.api_untrusted_reason.empty() ? observation.api.node.name : "";
    // It takes several more plans, and only the last round's is shown.
    if (settings.policy.dry_run || !GoesOn(state.cycle, plan))
      advice = AdviseOnTheRest(observation, plan, settings.policy, state.carryover);
  };
  output::WarnOfTrial(settings);

  progress.Say("reading the node");
  const base::Moment began = base::Steady::now();
  absl::StatusOr<CycleSummary> result = cycle.Run(state);
  if (result.ok()) {
    WaitForEvictedPods(cycle, state, progress, *result);
    DeleteTerminatedPods(cycle, state, *result);
  }
  progress.Clear();
  const bool interrupted = cycle.executor.stop.stop_requested();
  const absl::Status stopped =
      absl::CancelledError("stopped by a signal. Run the same command to continue.");
  if (!result.ok()) return interrupted ? stopped : result.status();
  if (result->after_measured && !interrupted) {
    for (const Failure& failure : Shortfalls(invocation, state, *result))
      failures.Add(result->failures.emplace_back(failure));
  } else {
    advice.clear();
  }

  output::LogSummary(*result, base::Steady::now() - began);
  const std::string cause = recorder.top_cause();
  recorder.CycleEnded(*result);
  if (!interrupted) PostEvents(session->api(), node, *result, cause);
  const std::filesystem::path file = recorder.Wait(std::chrono::seconds(5));
  output::PrintPrune(*result, advice, file, settings);
  if (interrupted) return stopped;
  if (!result->after_measured) return absl::UnavailableError(result->failures.back().message);
  return CouldNotDoItsJob(*result) ? Exit::kFailed : ExitFor(result->level());
}

}  // namespace guard::cli
