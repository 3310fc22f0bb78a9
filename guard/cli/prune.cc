#include <algorithm>

#include "guard/cli/commands.h"
#include "guard/cli/interruption.h"
#include "guard/host/item_log.h"
#include "guard/host/rescue_recorder.h"
#include "guard/kube/node_writes.h"
#include "guard/output/events.h"
#include "guard/output/notices.h"
#include "guard/output/prune_progress.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::cli {
namespace {

constexpr std::chrono::seconds kDiskPatience{5};

Listeners LogAround(output::Progress& progress, output::PruneProgress& steps,
                    output::FailureLog& failures, RescueRecorder& recorder) {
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
          .on_restarting = std::bind_front(&output::Progress::Clear, &progress),
          .on_restarted = std::bind_front(&RescueRecorder::Restarted, &recorder),
          .on_status_written = above_bar([&recorder](const PodResult& result) {
            output::LogStatusWritten(result);
            recorder.StatusWritten(result);
          }),
          .on_cordon = above_bar(output::LogCordon)};
}

// Says at the start what cannot be seen, and again if the API is lost.
auto WarnOnChange(output::Progress& progress, const Settings& settings) {
  return [&, first = true, had_api = false](const Plan& plan) mutable {
    progress.Clear();
    const bool has_api = plan.trusts_api();
    const bool lost_api = std::exchange(had_api, has_api) && !has_api;
    if (!std::exchange(first, false) && !lost_api) return;
    output::WarnOfGaps(plan);
    const std::string& only = settings.policy.only_namespace;
    if (!only.empty() && std::ranges::count(plan.index.namespaces, only, &Namespace::name) == 0) {
      base::Log(base::Severity::kWarning,
                fmt::format("the runtime has nothing of namespace {}; check the name", only));
    }
    if (settings.policy.assume_finished && has_api) {
      base::Log(base::Severity::kWarning,
                "--assume-finished is ignored: the API server can confirm which pods are finished");
    }
    if (settings.policy.assume_finished && plan.seen.api.broke_off) {
      base::Log(
          base::Severity::kWarning,
          "--assume-finished is ignored: the API server's list broke off, and may show stopped "
          "pods as live. Try again with a longer --timeout, or add --kubeconfig none");
    }
  };
}

// What was asked for and not done, although no single call failed. `summary` must have a plan.
std::vector<Failure> Shortfalls(const Invocation& invocation, const State& state,
                                const CycleSummary& summary) {
  const Settings& settings = invocation.settings;
  const Plan& plan = *summary.plan;
  const std::string& why = plan.verdicts.api_untrusted_reason;
  std::vector<Failure> failures;
  if (state.recovery.under_way()) {
    failures.push_back(
        {"restart",
         fmt::format("the kubelet was restarted, but the recovery could not continue: {}. Run the "
                     "same command again.",
                     why.empty() ? "the node's lists could not be read completely" : why)});
  }
  if (!plan.seen.has_lock && state.cycle.waited_for_lock && plan.has_work()) {
    failures.push_back({"lock",
                        "another cri-guard, or its restart command, still has the lock on this "
                        "node. Run the same command again. To see who has it, run: lslocks"});
  }
  if (plan.evictions.over_cap > 0 && summary.level() == Level::kOver && !summary.dry_run) {
    failures.push_back(
        {"evict", fmt::format("stopped after {} evictions, and {} more are needed. Run this "
                              "command again, or raise --max-evictions-per-cycle.",
                              settings.policy.max_evictions, plan.evictions.over_cap)});
  }
  // With --kubeconfig none, the file's wish to delete is plainly not meant for this run.
  const bool meant = UsesApi(settings) || invocation.flags.contains("terminated-pods");
  if (settings.policy.terminated == TerminatedMode::kDelete && meant && !plan.terminated) {
    failures.push_back(
        {"delete",
         "cannot delete terminated pods: " +
             (why.empty() ? "the Node reports no pod capacity; pass --terminated-pod-gc-threshold"
                          : why)});
  }
  for (const Stuck& stuck : plan.stuck) {
    const auto alike = [&](const Failure& failure) {
      return Gist(failure.cause) == Gist(stuck.cause);
    };
    // Where others went in their place, these may only be racing with the kubelet's own removals.
    const bool matters = summary.level() != Level::kOk || summary.removed.empty();
    if (matters && std::ranges::none_of(summary.failures, alike))
      failures.push_back({"remove", Explain(stuck), "", stuck.cause});
  }
  return failures;
}

// `summary` must have a plan.
std::vector<guard::Finding> FindingsAfter(const CycleSummary& summary, const Policy& policy,
                                          const State& state) {
  Relief relief = Relief::kNothing;
  if (std::ranges::any_of(summary.removed,
                          [](const Removal& each) { return each.kind != Kind::kPod; }))
    relief =
        policy.all || summary.level_before() == Level::kOver ? Relief::kCleared : Relief::kTrimmed;
  std::vector<guard::Finding> findings = Diagnose(*summary.plan, policy, state, relief);
  // People prune a node whose kubelet they have stopped.
  std::erase_if(findings, [](const guard::Finding& each) { return each.kind == "not-ready"; });
  return findings;
}

// The same restart would fail again, so its cause takes the place of the advice to run it.
void PutRestartFaultFirst(const CycleSummary& summary, const Settings& settings,
                          std::vector<Advice>& advice) {
  std::string fault;
  if (summary.dry_run && summary.kubelet_restarts > 0) {
    if (const absl::Status status = LogRestartMethod(settings); !status.ok())
      fault =
          "this plan will fail, because the kubelet cannot be restarted: " + base::Message(status);
  }
  for (const Failure& failure : summary.failures) {
    if (failure.operation == "restart" && !failure.cause.empty()) fault = failure.message;
  }
  if (fault.empty()) return;
  std::erase_if(advice, [](const Advice& each) {
    return each.command.starts_with("prune --restart-kubelet");
  });
  advice.insert(advice.begin(), {"First: " + fault});
}

bool CouldNotDoItsJob(const CycleSummary& summary) {
  // Another item takes the place of one that the runtime will not remove. A pod has no stand-in.
  return std::ranges::any_of(summary.failures, [&](const Failure& failure) {
    return summary.removed.empty() || summary.level() == Level::kOver ||
           (failure.operation != "remove" && failure.operation != "list");
  });
}

// An API that refuses them does not make the prune fail. `node` is empty unless the API is trusted.
void PostEvents(kube::Client* api, const std::string& node, const CycleSummary& summary,
                std::string_view cause) {
  if (api == nullptr || node.empty() || !summary.acted()) return;
  std::vector<output::Happening> events = output::EventsOfRemovals(summary, cause);
  if (summary.kubelet_restarts > 0) events.push_back(output::KubeletRestarted());
  const base::Time now = std::chrono::system_clock::now();
  std::vector<kube::Event> posts;
  posts.reserve(events.size() + OwnerNotices::kBurst);
  for (const auto& [reason, warning, message] : events)
    posts.push_back(
        {std::string(reason), warning, "cri-guard prune, by hand: " + message, 1, now, now});
  OwnerNotices notices;
  for (const Removal& each : summary.removed) notices.Add(each);
  for (int i = 0; i < OwnerNotices::kBurst && !notices.empty(); ++i)
    posts.push_back(kube::EventOf(notices.Take(), now));
  for (kube::Event& event : posts) {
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
  const auto items = std::make_shared<ItemLog>(settings.state_dir);
  if (output::Progress::Visible() && KeepsState(settings.state_dir))
    base::DivertDetails(std::bind_front(&ItemLog::Add, items));
  const Shutdown& shutdown = interruption.shutdown();
  ASSIGN_OR_RETURN(const auto session, Session::Open(settings, shutdown.cancel.get_token()));
  RescueRecorder recorder(settings, "prune");
  const Pruner pruner(*session, settings, LogAround(progress, steps, failures, recorder), shutdown);
  output::SparedNotice spared;
  output::IncomingNotice incoming;
  bool waited = false;
  std::string node;
  const auto watcher = [&, warn = WarnOnChange(progress, settings)](const Plan& plan,
                                                                    Action action) mutable {
    warn(plan);
    steps.Saw(plan);
    if (!settings.policy.dry_run) spared.Saw(plan);
    incoming.Saw(plan, action);
    recorder.Saw(plan, action);
    if (action == Action::kAwaitLock && !std::exchange(waited, true))
      base::Log(base::Severity::kInfo,
                "waiting for another cri-guard that is at work on this node");
    node = plan.trusts_api() ? plan.seen.api.node.name : "";
    if (action == Action::kAwaitEvicted)
      progress.Say("waiting for the evicted pods to leave the API");
  };
  output::WarnOfTrial(settings);

  progress.Say("reading the node");
  const base::Moment began = base::Steady::now();
  State state;
  absl::StatusOr<CycleSummary> summary = pruner.cycle().Run(state, watcher);
  progress.Clear();
  const bool interrupted = shutdown.stop.stop_requested();
  const absl::Status stopped =
      absl::CancelledError("stopped by a signal. Run the same command to continue.");
  if (!summary.ok()) return interrupted ? stopped : summary.status();
  std::vector<Advice> advice;
  std::vector<guard::Finding> findings;
  if (summary->plan && !interrupted) {
    if (!state.evictions.still_in_api.empty()) {
      base::Log(base::Severity::kWarning,
                "some evicted pods are still in the API; run cri-guard inspect again later");
    }
    for (const Failure& failure : Shortfalls(invocation, state, *summary))
      failures.Add(summary->failures.emplace_back(failure));
    advice = AdviseOnTheRest(*summary->plan, settings.policy, state);
    findings = FindingsAfter(*summary, settings.policy, state);
  }

  PutRestartFaultFirst(*summary, settings, advice);
  output::LogSummary(*summary, base::Steady::now() - began);
  const std::string cause = recorder.top_cause();
  recorder.CycleEnded(*summary);
  if (!interrupted) PostEvents(session->api(), node, *summary, cause);
  const output::PruneFiles files{recorder.Wait(kDiskPatience), items->Finish(kDiskPatience)};
  output::PrintPrune(*summary, findings, std::move(advice), files, settings);
  if (interrupted) return stopped;
  if (!summary->plan) return absl::UnavailableError(summary->failures.back().message);
  return CouldNotDoItsJob(*summary) ? Exit::kFailed : ExitFor(summary->level(), !findings.empty());
}

}  // namespace guard::cli
