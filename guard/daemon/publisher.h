// Publishes what the loop sees and does: in the log, the metrics and the API. It speaks when
// something changes, so an idle cycle is silent.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "guard/daemon/node_status_writer.h"
#include "guard/daemon/status_board.h"
#include "guard/engine/summary.h"
#include "guard/host/rescue_recorder.h"
#include "guard/output/events.h"
#include "guard/output/metrics.h"
#include "guard/output/notices.h"
#include "guard/settings.h"

namespace guard {

class Publisher {
 public:
  // Without a client, or in a dry run, nothing is written to the API.
  Publisher(Settings settings, output::Metrics& metrics, StatusBoard& status,
            std::shared_ptr<kube::Client> api, const std::stop_token& stop);

  void Saw(const Plan& plan, Action action, const State& state);
  void Removed(const Removal& removal);
  void Failed(const Failure& failure);
  // From any thread, every few seconds of a call to the runtime.
  void Waiting(std::string_view method, base::Duration waited, base::Duration timeout);
  void Restarted();
  void Cordoned(bool set);
  void StatusWritten(const PodResult& result);
  // For a prune that takes so long that what is said at its end would come too late.
  void CycleGoesOn(const Plan& plan);
  // The runtime needs nothing more in this cycle, and its lists are left at `sizes`.
  void PruneEnded(const Plan& plan, const Sizes& sizes);
  // It must have its last plan.
  void CycleEnded(const CycleSummary& summary);
  // For a cycle that was cut short too.
  void Summarise(const CycleSummary& summary, base::Duration took);
  void RuntimeUnreadable(const std::string& why, const ApiView& api);

  // A report that is being written gets a moment.
  void Stop() { recorder_.Wait(std::chrono::seconds(1)); }
  // Where a clean stop has a condition to remove; empty if nowhere.
  std::string conditioned_node() { return writer_ ? writer_->conditioned_node() : ""; }

 private:
  void PublishApi(const ApiView& api, const std::string& why_untrusted,
                  const std::string& list_problem);
  void PublishLevel(const Plan& plan);
  void PublishTerminated(const Plan& plan);
  void PublishFindings(const Plan& plan, const State& state);
  void PublishStuck(const std::vector<Stuck>& stuck);
  void SetPressure(Level level, const Plan& plan, const Sizes& sizes);
  void SetCondition(kube::Condition condition);
  void Happened(std::string_view reason, bool warning, std::string message);
  void Happened(output::Happening event) {
    Happened(event.reason, event.warning, std::move(event.message));
  }
  void WriteTextfile();
  // Logs `trouble` when it differs from the last on that topic, and `recovery` when it has ended.
  // True if it logged the trouble.
  bool Note(std::string_view topic, const std::string& trouble, std::string_view recovery = "",
            base::Severity severity = base::Severity::kWarning);

  Settings settings_;
  output::Metrics& metrics_;
  StatusBoard& status_;
  std::optional<Level> level_;
  std::string cause_;  // Of the last reading. It ends a message, or is empty.
  RescueRecorder recorder_;
  output::SparedNotice spared_;
  output::IncomingNotice incoming_;
  bool pressure_told_ = false;
  base::Moment relieved_until_;  // Until then, the kubelet may still show signs of its blindness.
  std::map<std::string_view, base::Moment> findings_quiet_until_;
  output::FailureLog failures_;
  base::Mutex troubles_mutex_;
  std::map<std::string_view, std::string> troubles_ ABSL_GUARDED_BY(troubles_mutex_);
  std::optional<NodeStatusWriter> writer_;
};

}  // namespace guard
