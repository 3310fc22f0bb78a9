#include "guard/daemon/publisher.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/text.h"
#include "guard/explain/blindness.h"
#include "guard/explain/holds.h"
#include "guard/explain/tally.h"
#include "guard/host/machine.h"
#include "guard/output/causes.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard {
namespace {

using base::Count;
using base::Log;
using base::Severity;
using output::DescribeSizes;

std::string_view ReasonFor(Level level) {
  constexpr std::array<std::string_view, 3> kReasons{"CRIListsFit", "CRIListNearLimit",
                                                     "CRIListOverLimit"};
  return kReasons.at(static_cast<std::size_t>(level));
}

// A prune will deal with it, and nobody need look.
bool Routine(const Plan& plan, const Policy& policy) {
  return plan.level == Level::kHigh && !policy.dry_run &&
         (plan.only_unconfirmed || NeedsFreshList(plan) ||
          LevelOf(SizesOf(plan.after), plan.marks) == Level::kOk);
}

}  // namespace

Publisher::Publisher(Settings settings, output::Metrics& metrics, StatusBoard& status,
                     std::shared_ptr<kube::Client> api, const std::stop_token& stop)
    : settings_(std::move(settings)),
      metrics_(metrics),
      status_(status),
      recorder_(settings_, "run") {
  status_.Configure(settings_.policy);
  metrics_.Configure(settings_.policy.dry_run, settings_.policy.terminated != TerminatedMode::kOff);
  if (!api || settings_.policy.dry_run) return;
  writer_.emplace(std::move(api), stop, [this](const Failure& failure) {
    metrics_.CountError(failure.operation);
    Note(failure.operation, failure.message, "", Severity::kError);
  });
}

void Publisher::Saw(const Plan& plan, Action action, const State& state) {
  metrics_.Measured(plan);
  std::string top;
  if (plan.level != Level::kOk) {
    for (const Cause& cause : FindCauses(plan.seen, plan.index, 1)) top = output::Sentence(cause);
  }
  status_.Saw(plan, top);
  cause_ = top.empty() ? "" : "; the top cause is " + top;
  recorder_.Saw(plan, action);
  if (!settings_.policy.dry_run) spared_.Saw(plan);
  incoming_.Saw(plan, action);
  const Sizes sizes = SizesOf(plan.lists);
  Log(Severity::kDebug, "read the node",
      {{"pressure", std::string(Name(plan.level))},
       {"containers_bytes", std::to_string(sizes.containers)},
       {"sandboxes_bytes", std::to_string(sizes.sandboxes)},
       {"planned_steps", std::to_string(plan.steps.size())}});
  Note("runtime", "", "the runtime answers again");
  PublishApi(plan.seen.api, plan.verdicts.api_untrusted_reason, plan.list_problem);
  Note("view",
       plan.seen.complete()
           ? ""
           : "a list can be read only in part; check the runtime's log, or raise --timeout",
       "both lists can be read completely again");
  PublishLevel(plan);
  PublishTerminated(plan);
  PublishFindings(plan, state);
  if (plan.has_work()) return;
  PublishStuck(plan.stuck);
  std::string blind;
  if (plan.level == Level::kOver) {
    blind =
        plan.verdicts.evidence_of_sight.empty()
            ? "The kubelet is blind (it cannot list its pods), and cri-guard cannot make room now."
            : "A list is over the limit, and cri-guard cannot make room now.";
    for (const auto& [why, command] : AdviseOnTheRest(plan, settings_.policy, state)) {
      blind += fmt::format(" {}{}", why,
                           command.empty() ? "" : fmt::format(" Run: cri-guard {}.", command));
    }
  }
  if (!Note("blind", blind)) return;
  if (const std::optional<Blindness> blindness = BlindnessOf(plan))
    Log(Severity::kWarning, Consequences(*blindness, plan.seen.machine.now));
}

void Publisher::Removed(const Removal& removal) {
  output::LogRemoval(removal);
  metrics_.CountRemoval(removal);
  status_.Removed(removal);
  if (writer_) writer_->Removed(removal);
}

void Publisher::Failed(const Failure& failure) {
  failures_.Add(failure);
  metrics_.CountError(failure.operation);
  if (failure.operation == "restart")
    Happened("KubeletRestartFailed", true, base::Printable(failure.message));
}

void Publisher::Waiting(std::string_view method, base::Duration waited, base::Duration timeout) {
  output::LogWaiting(std::chrono::minutes(1), method, waited, timeout);
  status_.Waiting(method, waited, timeout);
}

void Publisher::Restarted() {
  Log(Severity::kInfo, "restarted the kubelet");
  metrics_.CountKubeletRestart();
  recorder_.Restarted();
  Happened(output::KubeletRestarted());
}

void Publisher::Cordoned(bool set) {
  output::LogCordon(set);
  status_.Note("cordon", set ? "the daemon has " + output::CordonChanged(set).message : "");
  Happened(output::CordonChanged(set));
}

void Publisher::StatusWritten(const PodResult& result) {
  output::LogStatusWritten(result);
  metrics_.CountStatusWritten();
  recorder_.StatusWritten(result);
}

void Publisher::PublishStuck(const std::vector<Stuck>& stuck) {
  std::string text;
  for (const Stuck& each : stuck) text += (text.empty() ? "" : " ") + Explain(each);
  if (Note("stuck", text, "no item is stuck any longer", Severity::kError)) {
    Happened("CRIRemovalsStuck", true, base::Printable(Explain(stuck.front())));
  }
}

void Publisher::CycleGoesOn(const Plan& plan) {
  if (!plan.stuck.empty()) PublishStuck(plan.stuck);
  // A routine prune, which starts at `high`, does not flip the condition.
  const bool told = plan.level == Level::kOver || pressure_told_;
  SetPressure(told ? plan.level : Level::kOk, plan, SizesOf(plan.lists));
  WriteTextfile();
}

void Publisher::PruneEnded(const Plan& plan, const Sizes& sizes) {
  // Waiting a moment for deletions to be confirmed is part of a routine prune.
  const Level level = plan.only_unconfirmed ? Level::kOk : LevelOf(sizes, plan.marks);
  Note("held back", level == Level::kOk ? "" : HeldBack(plan));
  SetPressure(level, plan, sizes);
  WriteTextfile();
}

void Publisher::CycleEnded(const CycleSummary& summary) {
  const bool would_remove = summary.dry_run && !summary.removed.empty();
  Note("dry run",
       would_remove ? "dry run: would remove " + Count(summary.removed.size(), "item") : "");
  PruneEnded(*summary.plan, SizesOf(summary.after));
}

void Publisher::Summarise(const CycleSummary& summary, base::Duration took) {
  output::LogSummary(summary, took);
  if (summary.acted()) {
    for (output::Happening& event : output::EventsOfRemovals(summary, recorder_.top_cause())) {
      if (!summary.routine || event.reason != "CRIPruned") Happened(std::move(event));
    }
  }
  recorder_.CycleEnded(summary);
}

void Publisher::RuntimeUnreadable(const std::string& why, const ApiView& api) {
  metrics_.RuntimeUnreadable();
  status_.RuntimeUnreadable();
  metrics_.CountError("list");
  Note("runtime", why);
  PublishApi(api, api.WhyUntrusted(ThisMachine().boot_id), "");
  SetCondition({"Unknown", "CRIUnreadable", base::Printable(why)});
  WriteTextfile();
}

void Publisher::PublishApi(const ApiView& api, const std::string& why_untrusted,
                           const std::string& list_problem) {
  metrics_.SetApiUp(api.turned_off ? std::nullopt
                                   : std::optional(why_untrusted.empty() && list_problem.empty()));
  if (api.turned_off) return;
  Note("api",
       why_untrusted.empty() ? ""
                             : "cannot use the API server, so finished pods are kept (for next "
                               "steps, run 'cri-guard inspect'): " +
                                   why_untrusted,
       "the API server can be used again");
  Note("list",
       list_problem.empty()
           ? ""
           : "cannot confirm with the API server which pods are deleted: " + list_problem,
       "the API server lists this node's pods again");
  if (writer_ && api.WhyUntrusted(ThisMachine().boot_id).empty()) writer_->SetNode(api.node.name);
}

void Publisher::PublishLevel(const Plan& plan) {
  const std::optional<Level> before = std::exchange(level_, plan.level);
  if (before == plan.level) return;
  const Sizes sizes = SizesOf(plan.lists);
  const bool pressed = plan.level != Level::kOk;
  const bool warning = pressed && !Routine(plan, settings_.policy);
  Log(warning ? Severity::kWarning : Severity::kInfo,
      fmt::format("level is {}", output::InWords(Name(plan.level))),
      {{"containers_bytes", std::to_string(sizes.containers)},
       {"sandboxes_bytes", std::to_string(sizes.sandboxes)},
       {"limit_bytes", std::to_string(plan.marks.limit)}});
  if (before || pressed)
    Happened(ReasonFor(plan.level), warning, DescribeSizes(sizes, plan.marks) + cause_);
}

void Publisher::PublishTerminated(const Plan& plan) {
  const Policy& policy = settings_.policy;
  if (!plan.terminated || policy.terminated == TerminatedMode::kOff) return;
  const Terminated& terminated = *plan.terminated;
  const base::Time now = plan.seen.machine.now;
  std::string message;
  if (terminated.over()) {
    message = fmt::format(
        "terminated pods are over this node's threshold: {} pods, and the threshold is {}. ",
        terminated.pods.size(), terminated.threshold);
    if (const auto storms = FindStorms(terminated.pods, now); !storms.empty())
      message += fmt::format("Of those, {} are rejected pods of {} ({}). ", storms[0].pods,
                             WorkloadName(storms[0]), storms[0].rejection.reason);
    if (policy.terminated == TerminatedMode::kDelete) {
      const std::string held = HeldPods(ChooseSurplus(terminated, plan.index, policy, now), now);
      message += held + (held.empty() ? "" : " ");
    }
    message += "Run: cri-guard inspect terminated";
  }
  if (Note("terminated", message, "terminated pods are within this node's threshold again")) {
    Happened("TerminatedPodsOverThreshold", true, base::Printable(message));
  }
}

void Publisher::PublishFindings(const Plan& plan, const State& state) {
  // The Node is read only every few minutes.
  constexpr std::chrono::minutes kToCatchUp{5};
  const Policy& policy = settings_.policy;
  const base::Moment now = plan.seen.ended_at;
  if (plan.level == Level::kOver) relieved_until_ = now + kToCatchUp;
  std::vector<Finding> findings =
      Diagnose(plan, policy, state, now < relieved_until_ ? Relief::kCleared : Relief::kNothing);
  // That is what the daemon is doing.
  if (!policy.dry_run)
    std::erase_if(findings, [](const Finding& each) { return each.advice.command == "prune"; });
  std::vector<std::string> holds = Holds(plan, policy, state);
  if (std::string spared = SparedItems(plan, policy); !spared.empty())
    holds.push_back(std::move(spared));
  status_.Diagnosed(output::Describe(findings, {}), holds);
  metrics_.Diagnosed(findings);
  for (const auto& [kind, advice] : findings) {
    // A finding can come and go with each cycle, so each kind is told at most this often.
    base::Moment& quiet_until = findings_quiet_until_[kind];
    if (now < quiet_until) continue;
    quiet_until = now + std::chrono::minutes(kind == "storm" ? 1 : 30);
    Log(Severity::kWarning,
        advice.why + (advice.command.empty() ? "" : " Run: cri-guard " + advice.command),
        {{"finding", std::string(kind)}});
    if (kind == "storm") Happened("PodsRejected", true, base::Printable(advice.why));
  }
}

void Publisher::SetPressure(Level level, const Plan& plan, const Sizes& sizes) {
  pressure_told_ = level != Level::kOk;
  const bool pruned = sizes != SizesOf(plan.lists);
  const Measurement measurement{
      sizes, plan.marks.limit, pruned ? plan.budget.dead_after : plan.budget.dead, plan.budget.most,
      plan.terminated ? std::optional(plan.terminated->threshold) : std::nullopt};
  SetCondition({pressure_told_ ? "True" : "False", std::string(ReasonFor(level)),
                DescribeSizes(sizes, plan.marks) + (pressure_told_ ? cause_ : ""), measurement});
}

void Publisher::SetCondition(kube::Condition condition) {
  if (writer_ && settings_.node_condition) writer_->SetCondition(std::move(condition));
}

void Publisher::Happened(std::string_view reason, bool warning, std::string message) {
  if (writer_) writer_->Happened(reason, warning, std::move(message));
}

void Publisher::WriteTextfile() {
  if (settings_.textfile.empty()) return;
  const absl::Status written = base::ReplaceFile(settings_.textfile, metrics_.Render());
  if (!written.ok()) metrics_.CountError("textfile");
  Note("textfile", base::Message(base::Within("cannot write the textfile", written)),
       "the textfile is written again");
}

bool Publisher::Note(std::string_view topic, const std::string& trouble, std::string_view recovery,
                     Severity severity) {
  // Counts, ids and timings inside a message differ from one cycle to the next; the trouble does
  // not.
  const std::string gist = trouble.empty() ? "" : Gist(trouble) + '.';
  status_.Note(topic, trouble);
  const base::Lock lock(troubles_mutex_);
  if (std::exchange(troubles_[topic], gist) == gist) return false;
  if (!trouble.empty()) {
    Log(severity, trouble);
  } else if (!recovery.empty()) {
    Log(Severity::kInfo, recovery);
  }
  return !trouble.empty();
}

}  // namespace guard
