#include "guard/execute.h"

#include <atomic>
#include <mutex>

#include "base/threads.h"
#include "cri/refusal.h"
#include "guard/recheck.h"

namespace guard {
namespace {

class Run {
 public:
  Run(cri::Runtime& runtime, cri::Remover& remover, const Executor::Options& options,
      const Observation& observation, const Plan& plan)
      : runtime_(runtime),
        remover_(remover),
        options_(options),
        snapshot_(observation.runtime),
        plan_(plan),
        recheck_(runtime, observation, plan) {}

  Execution Steps() {
    std::size_t done = 0;
    base::ParallelFor(plan_.steps.size(), options_.width, [&](std::size_t i) {
      if (Interrupted()) return;
      const Step step = plan_.steps[i];
      if (step.list == ListKind::kContainers) {
        RemoveContainer(step.item);
      } else {
        RemoveSandbox(step.item);
      }
      const std::scoped_lock lock(mutex_);
      options_.on_progress(++done, plan_.steps.size());
    });
    execution_.interrupted = Interrupted();
    return std::move(execution_);
  }

 private:
  // Whether it went, unless an error says that we do not know.
  using Went = absl::StatusOr<bool>;

  [[nodiscard]] bool Interrupted() const { return outage_ || options_.stop.stop_requested(); }

  Went TryContainer(Index container, Removal& removal) {
    ASSIGN_OR_RETURN(const auto status, recheck_.Container(container));
    if (!status) return false;
    if (status->item.state == cri::ContainerState::kExited) removal.exit_code = status->exit_code;
    removal.log_path = status->log_path;
    RETURN_IF_ERROR(remover_.RemoveContainer(removal.id));
    return true;
  }

  Went TrySandbox(Index sandbox, const Removal& removal) {
    ASSIGN_OR_RETURN(const bool unchanged, recheck_.Sandbox(sandbox));
    if (!unchanged) return false;
    for (const Index container : plan_.facts.containers_of_sandbox[sandbox]) {
      if (Interrupted() || !RemoveContainer(container)) return false;
    }
    // The next two calls would kill anything that is left in it.
    ASSIGN_OR_RETURN(const bool empty, recheck_.Empty(sandbox));
    if (!empty) return false;
    RETURN_IF_ERROR(remover_.StopSandbox(removal.id));
    RETURN_IF_ERROR(remover_.RemoveSandbox(removal.id));
    return true;
  }

  // False if it failed.
  bool RemoveContainer(Index container) {
    Removal removal = RemovalOf(snapshot_.containers.items[container],
                                Name(plan_.verdicts.containers[container].reason));
    const Went went = TryContainer(container, removal);
    Record(std::move(removal), went);
    return went.ok();
  }

  void RemoveSandbox(Index sandbox) {
    Removal removal = RemovalOf(snapshot_.sandboxes.items[sandbox],
                                Name(plan_.verdicts.sandboxes[sandbox].reason));
    const Went went = TrySandbox(sandbox, removal);
    Record(std::move(removal), went);
  }

  // One call that hangs is that item's trouble; if a trivial one hangs too, it is the runtime's.
  bool IsOutage(const absl::Status& status) {
    if (!absl::IsUnavailable(status) && !absl::IsDeadlineExceeded(status)) return false;
    return !runtime_.Select(cri::Query<cri::Sandbox>{.id = std::string(64, '0')}).ok();
  }

  void Record(Removal removal, const Went& went) {
    if (!went.ok() && options_.stop.stop_requested()) return;
    const bool outage = !went.ok() && IsOutage(went.status());
    const std::string error = base::Message(went.status());
    const std::scoped_lock lock(mutex_);
    if (went.value_or(false)) {
      options_.on_removed(execution_.removed.emplace_back(std::move(removal)));
      return;
    }
    if (went.ok() || cri::SaysBeingRemoved(error)) {
      execution_.skipped_ids.push_back(removal.id);
      return;
    }
    if (!outage) execution_.failed_ids.push_back(removal.id);
    if (outage && outage_.exchange(true)) return;
    options_.on_failure(execution_.failures.emplace_back(
        Failure{"remove", fmt::format("cannot remove {} {} of {}/{}: {}", Name(removal.kind),
                                      removal.id, removal.pod_namespace, removal.pod, error)}));
  }

  cri::Runtime& runtime_;
  cri::Remover& remover_;
  const Executor::Options& options_;
  const cri::Snapshot& snapshot_;
  const Plan& plan_;
  Recheck recheck_;
  std::atomic<bool> outage_ = false;
  std::mutex mutex_;
  Execution execution_;
};

}  // namespace

Execution Executor::Execute(const Observation& observation, const Plan& plan) {
  return Run(runtime_, remover_, options_, observation, plan).Steps();
}

}  // namespace guard
