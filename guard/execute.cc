#include "guard/execute.h"

#include <atomic>

#include "base/threads.h"
#include "cri/refusal.h"
#include "guard/recheck.h"

namespace guard {
namespace {

class Run {
 public:
  Run(const Means& means, const Observation& observation, const Plan& plan,
      base::Steady::time_point stale_at)
      : means_(means),
        snapshot_(observation.runtime),
        plan_(plan),
        stale_at_(stale_at),
        recheck_(means.runtime, observation, plan) {}

  Ending Steps() {
    // A kubelet that can see competes with us for the runtime.
    const std::size_t width = plan_.level == Level::kOver ? means_.width : (means_.width + 1) / 2;
    std::atomic<std::size_t> done = 0;
    base::ParallelFor(plan_.steps.size(), width, [&](std::size_t i) {
      if (i >= width && Stale()) return;
      if (Interrupted() || hung_) return;
      const Step step = plan_.steps[i];
      if (step.list == ListKind::kContainers) {
        RemoveContainer(step.item);
      } else if (!RemoveSandbox(step.item)) {
        return;
      }
      means_.journal.Progress(++done, plan_.steps.size());
    });
    if (Interrupted()) return Ending::kInterrupted;
    return hung_ || done < plan_.steps.size() ? Ending::kCutShort : Ending::kDone;
  }

 private:
  enum class Fate : std::uint8_t { kRemoved, kSkipped, kLeftForNextPlan };
  // An error says that we do not know.
  using Went = absl::StatusOr<Fate>;

  [[nodiscard]] bool Stale() const { return base::Steady::now() >= stale_at_; }
  [[nodiscard]] bool Interrupted() const { return outage_ || means_.stop.stop_requested(); }

  Went TryContainer(Index container, Removal& removal) {
    ASSIGN_OR_RETURN(const auto status, recheck_.Container(container));
    if (!status) return Fate::kSkipped;
    if (status->item.state == cri::ContainerState::kExited) removal.exit_code = status->exit_code;
    removal.log_path = status->log_path;
    RETURN_IF_ERROR(means_.remover.RemoveContainer(removal.id));
    return Fate::kRemoved;
  }

  // Stopping and removing a sandbox each kill whatever runs in it.
  Went TrySandbox(Index sandbox, const Removal& removal) {
    ASSIGN_OR_RETURN(const Recheck::Contents contents, recheck_.Sandbox(sandbox));
    if (contents == Recheck::Contents::kChanged) return Fate::kSkipped;
    // The stop is the call that a broken network plugin hangs. Where it is safe it comes first, so
    // that a sandbox which cannot go keeps its containers and their logs.
    const bool seen = contents == Recheck::Contents::kAsJudged;
    if (seen) RETURN_IF_ERROR(means_.remover.StopSandbox(removal.id));
    const auto containers = plan_.facts.containers_of_sandbox[sandbox];
    for (const Index container : containers) {
      if (container != containers.front() && Stale()) return Fate::kLeftForNextPlan;
      if (Interrupted() || !RemoveContainer(container)) return Fate::kSkipped;
    }
    if (!seen || !containers.empty()) {
      ASSIGN_OR_RETURN(const bool empty, recheck_.Empty(sandbox));
      if (!empty) return Fate::kSkipped;
    }
    if (!seen) RETURN_IF_ERROR(means_.remover.StopSandbox(removal.id));
    RETURN_IF_ERROR(means_.remover.RemoveSandbox(removal.id));
    return Fate::kRemoved;
  }

  // False if it failed.
  bool RemoveContainer(Index container) {
    Removal removal = RemovalOf(snapshot_.containers.items[container],
                                Name(plan_.verdicts.containers[container].reason));
    const Went went = TryContainer(container, removal);
    Record(std::move(removal), went);
    return went.ok();
  }

  // False if its containers outlasted the plan.
  bool RemoveSandbox(Index sandbox) {
    Removal removal = RemovalOf(snapshot_.sandboxes.items[sandbox],
                                Name(plan_.verdicts.sandboxes[sandbox].reason));
    const Went went = TrySandbox(sandbox, removal);
    if (went == Went(Fate::kLeftForNextPlan)) return false;
    Record(std::move(removal), went);
    return true;
  }

  // One call that hangs is that item's trouble; if a trivial one hangs too, it is the runtime's.
  bool RuntimeIsDown(const absl::Status& status) {
    if (!absl::IsUnavailable(status) && !absl::IsDeadlineExceeded(status)) return false;
    return !means_.runtime.Select(cri::Query<cri::Sandbox>{.id = std::string(64, '0')}).ok();
  }

  void Record(Removal removal, const Went& went) {
    if (went == Went(Fate::kRemoved)) return means_.journal.Removed(std::move(removal));
    const std::string error = base::Message(went.status());
    if (went.ok() || cri::SaysBeingRemoved(error)) return means_.journal.Skipped(removal.id);
    if (Interrupted() || (RuntimeIsDown(went.status()) && outage_.exchange(true))) return;
    if (absl::IsDeadlineExceeded(went.status())) hung_ = true;
    means_.journal.Failed("remove", removal, error);
  }

  const Means& means_;
  const cri::Snapshot& snapshot_;
  const Plan& plan_;
  base::Steady::time_point stale_at_;
  Recheck recheck_;
  std::atomic<bool> outage_ = false;
  std::atomic<bool> hung_ = false;
};

}  // namespace

Ending Execute(const Means& means, const Observation& observation, const Plan& plan,
               base::Steady::time_point stale_at) {
  return Run(means, observation, plan, stale_at).Steps();
}

}  // namespace guard
