#include "guard/output/notices.h"

#include <atomic>

#include "base/log.h"
#include "base/text.h"
#include "guard/output/events.h"

namespace guard::output {

using base::Log;
using base::Severity;

void LogRemoval(const Removal& removal) {
  base::LogFields fields{{"kind", std::string(Name(removal.kind))},
                         {"id", removal.id},
                         {"namespace", removal.pod_namespace},
                         {"pod", removal.pod}};
  if (!removal.container.empty()) fields.emplace_back("container", removal.container);
  fields.emplace_back("reason", Name(removal.reason));
  fields.emplace_back("pod_uid", removal.pod_uid);
  for (const auto& [key, time] :
       {std::pair("created_at", removal.created_at), std::pair("started_at", removal.started_at),
        std::pair("finished_at", removal.finished_at)}) {
    if (time > base::Time()) fields.emplace_back(key, base::FormatTime(time));
  }
  if (removal.kind != Kind::kPod) fields.emplace_back("bytes", std::to_string(removal.bytes));
  if (removal.spared) fields.emplace_back("spared", "overridden");
  if (removal.exit_code) fields.emplace_back("exit_code", std::to_string(*removal.exit_code));
  if (!removal.log_path.empty()) fields.emplace_back("log_path", removal.log_path);
  base::LogDetail("removed", fields);
}

void LogStopping(const Removal& container) {
  Log(Severity::kWarning, "stopping a running container",
      {{"id", container.id},
       {"namespace", container.pod_namespace},
       {"pod", container.pod},
       {"container", container.container},
       {"reason", std::string(Name(container.reason))}});
}

void LogCordon(bool set) {
  Log(set ? Severity::kWarning : Severity::kInfo, CordonChanged(set).message);
}

void LogWaiting(base::Duration quiet, std::string_view method, base::Duration waited,
                base::Duration timeout) {
  static std::atomic<base::Moment> quiet_until;
  const base::Moment now = base::Steady::now();
  base::Moment until = quiet_until;
  if (now < until || !quiet_until.compare_exchange_strong(until, now + quiet)) return;
  Log(Severity::kInfo, "still waiting for the runtime",
      {{"call", std::string(method)},
       {"waited", base::FormatDuration(std::chrono::floor<std::chrono::seconds>(waited))},
       {"timeout", base::FormatDuration(timeout)}});
}

void LogStatusWritten(const PodResult& result) {
  base::LogDetail("reported a pod's result", {{"namespace", result.pod_namespace},
                                              {"pod", result.name},
                                              {"uid", result.uid},
                                              {"phase", std::string(Name(result.phase))}});
}

void LogSummary(const CycleSummary& summary, base::Duration took) {
  if (!summary.acted() && (summary.dry_run || summary.failures.empty())) return;
  std::map<Kind, Tally> went;
  for (const Removal& each : summary.removed) went[each.kind].Add(each.bytes);
  const auto text = [](auto number) { return std::to_string(number); };
  const base::LogFields fields{
      {"level_before", std::string(Name(summary.level_before()))},
      {"level_after", std::string(summary.plan ? Name(summary.level()) : "unknown")},
      {"containers", text(went[Kind::kContainer].items)},
      {"sandboxes", text(went[Kind::kSandbox].items)},
      {"pods", text(went[Kind::kPod].items)},
      {"freed_bytes", text(went[Kind::kContainer].bytes + went[Kind::kSandbox].bytes)},
      {"kubelet_restarts", text(summary.kubelet_restarts)},
      {"errors", text(summary.failures.size())},
      {"seconds", fmt::format("{:.1f}", base::Seconds(took))}};
  if (summary.acted()) return base::LogDetail("cycle summary", fields);
  // A node with stuck items tries them again and again, and says so in other lines.
  Log(Severity::kDebug, "cycle summary", fields);
}

void FailureLog::Add(const Failure& failure) {
  constexpr std::size_t kMostKinds = 20;
  const base::Moment now = base::Steady::now();
  absl::erase_if(logged_at_,
                 [&](const auto& each) { return now - each.second > std::chrono::minutes(10); });
  // Only the removals of dead items come by the thousand.
  const bool many = failure.operation == "remove" && failure.cause != kCancelled;
  if (many &&
      (logged_at_.size() >= kMostKinds || !logged_at_.emplace(Gist(failure.cause), now).second))
    return;
  Log(Severity::kError, failure.message);
}

void WarnOfGaps(const Plan& plan) {
  if (!plan.seen.complete()) {
    Log(Severity::kWarning,
        "a list could be read only in part, so only superseded items can be removed; check the "
        "runtime's log, or raise --timeout");
  }
  if (!plan.trusts_api() && !plan.seen.api.turned_off) {
    Log(Severity::kWarning, "cannot use the API server to confirm which pods have finished: " +
                                plan.verdicts.api_untrusted_reason);
  }
}

void WarnOfTrial(const Settings& settings) {
  if (settings.held_by_dry_run.empty()) return;
  Log(Severity::kWarning, fmt::format("{} has dry-run: true, so only dead items are removed. To "
                                      "apply its other settings too, add{}",
                                      settings.dry_run_origin, settings.held_by_dry_run));
}

void WarnOfIgnoredFiles(const Settings& settings) {
  for (const std::string& fault : settings.config_faults)
    Log(Severity::kWarning, fault + ". Until this is fixed, the daemon cannot start or reload.");
  for (const auto& [file, why] : settings.ignored_files)
    Log(Severity::kWarning, fmt::format("{} is ignored, because {}", file, why));
}

void IncomingNotice::Saw(const Plan& plan, Action action) {
  const bool early = plan.level == Level::kOk && plan.pressed != PerList<bool>() &&
                     100 * Total(plan.incoming.bytes) >= plan.marks.limit;
  told_ = told_ && plan.incoming.pods > 0;
  if (!early || action != Action::kRemoveItems || std::exchange(told_, true)) return;
  Log(Severity::kInfo, "making room for pods that are yet to start",
      {{"pods", std::to_string(plan.incoming.pods)},
       {"containers_bytes", std::to_string(plan.incoming.bytes.containers)},
       {"sandboxes_bytes", std::to_string(plan.incoming.bytes.sandboxes)}});
}

void SparedNotice::Saw(const Plan& plan) {
  Tally going;
  ForEachList(plan.seen.runtime, [&](ListKind list, const auto& items) {
    for (std::size_t i = 0; plan.critical[list] && i < items.size(); ++i) {
      if (plan.spared[list][i] && plan.planned[list][i]) going.Add(items[i].bytes);
    }
  });
  if (std::exchange(told_, going.items > 0) || going.items == 0) return;
  Log(Severity::kWarning,
      fmt::format("a list stays above --critical-threshold without spared pods, so {} ({}) of "
                  "young or protected pods go too, after all others",
                  base::Count(going.items, "item"), base::HumanSize(going.bytes)));
}

}  // namespace guard::output
