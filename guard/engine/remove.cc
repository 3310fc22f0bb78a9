// Removes dead items from the runtime, each after a last look.
#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/workers.h"
#include "cri/refusal.h"
#include "guard/engine/executor.h"
#include "guard/engine/last_check.h"
#include "guard/rules/replies.h"

namespace guard {
namespace {

// A plan lives at least this many times as long as its reading took.
constexpr int kWorkPerReading = 4;
// If so many take less than one list call together, full speed does not slow the kubelet down.
constexpr std::size_t kRemovalsTimed = 16;
constexpr std::string_view kChanged =
    "the runtime lists it as dead, but the check just before removal did not confirm that";

std::size_t FullWidth(const Executor& executor) { return 2 * executor.width; }

class Removals {
 public:
  Removals(const Executor& executor, const Observed& observed, const Plan& plan,
           const Carryover& carryover)
      : executor_(executor),
        gate_(executor.gate),
        snapshot_(observed.observation.runtime),
        plan_(plan),
        carryover_(carryover),
        stale_at_(executor.clock.Now() +
                  std::max<base::Duration>(kPlanLife, kWorkPerReading * observed.took)),
        check_(executor.runtime, observed.observation, plan),
        // A kubelet that can see competes with us for the runtime.
        workers_(plan.level == Level::kOver ? FullWidth(executor) : (executor.width + 1) / 2,
                 executor.patience),
        containers_(snapshot_.containers.items.size()),
        left_(observed.observation) {}

  Executor::Ending Run() {
    using enum Executor::Ending;
    const base::Moment began = executor_.clock.Now();
    std::atomic<std::size_t> done = 0;
    std::atomic<std::size_t> removed = 0;
    // Once the lists should fit, the next reading says whether they do, and sets a calmer pace.
    // Only once in a cycle: a node that fills quickly would otherwise stay at the limit.
    const std::size_t to_fit = carryover_.made_room ? 0 : plan_.steps_to_fit;
    // While one of those hangs the next reading has to wait for it, so the others go on.
    std::atomic<std::size_t> ended_to_fit = 0;
    const auto fits = [&] { return to_fit > 0 && ended_to_fit == to_fit && FreedEnough(); };
    workers_.Run(plan_.steps.size(), [&](std::size_t i) {
      // The first starts in any case, so that every round gets somewhere.
      if ((i > 0 && Stale()) || fits() || Interrupted()) return;
      const auto [list, item] = plan_.steps[i];
      const Fate fate = list == ListKind::kContainers ? RemoveOnce(item) : Remove(list, item);
      if (fate == Fate::kRemoved && ++removed == kRemovalsTimed &&
          executor_.clock.Now() - began < snapshot_.containers.duration)
        workers_.Widen(FullWidth(executor_));
      if (i < to_fit) ++ended_to_fit;
      if (fate != Fate::kLeftForNextPlan) gate_.Progress(++done, plan_.steps.size());
    });
    if (outage_) return kRuntimeDown;
    if (removed == plan_.steps.size()) return kDone;
    return fits() ? kMadeRoom : kCutShort;
  }

 private:
  enum class Fate : std::uint8_t { kRemoved, kSkipped, kFailed, kLeftForNextPlan };
  // An error says that we do not know.
  using Went = absl::StatusOr<Fate>;

  // Several steps can need one container to go. The first tries, and the others wait for that.
  struct Attempt {
    std::once_flag once;
    Fate fate = Fate::kLeftForNextPlan;
  };

  [[nodiscard]] bool Stale() const { return executor_.clock.Now() >= stale_at_; }
  [[nodiscard]] bool Interrupted() const { return outage_ || executor_.stop.stop_requested(); }

  bool FreedEnough() {
    const base::Lock lock(mutex_);
    return LevelOf(left_.sizes(), plan_.marks) != Level::kOver;
  }

  void NoteRemoved(ListKind list, Index item) {
    workers_.Advanced();
    const base::Lock lock(mutex_);
    left_.Remove(list, item);
  }

  // A fault here is the newer container's, and the next plan goes by another.
  bool StillSuperseded(Index container) {
    const Index newer = plan_.verdicts.containers[container].superseded_by;
    if (newer == kNone) return true;
    if (failed_newer_ == newer) return false;
    const absl::StatusOr<bool> exited = check_.StillExited(newer);
    if (exited.value_or(false)) return true;
    if (failed_newer_.exchange(newer) != newer) {
      Record(RemovalOf(snapshot_.containers.items[newer], Reason::kLatestExit),
             exited.ok() ? Went(Fate::kSkipped) : exited.status());
    }
    return false;
  }

  Went TryContainer(Index container, Removal& removal) {
    const std::span<const Index> earlier_runs = plan_.verdicts.earlier_runs[container];
    for (const Index earlier : earlier_runs) {
      if (!RemoveFirst(earlier, earlier_runs)) return Fate::kLeftForNextPlan;
      // Its back-off holds this one too, once a reading shows that it is still there.
      ASSIGN_OR_RETURN(const bool gone, check_.HasGone(earlier));
      if (!gone) return Fate::kLeftForNextPlan;
    }
    ASSIGN_OR_RETURN(const auto status, check_.Container(container));
    if (!status) return Fate::kSkipped;
    if (!StillSuperseded(container)) return Fate::kLeftForNextPlan;
    if (status->item.state == cri::ContainerState::kExited) removal.Learn(status->exit);
    removal.log_path = status->log_path;
    if (Interrupted()) return Fate::kLeftForNextPlan;
    RETURN_IF_ERROR(gate_.RemoveContainer(removal));
    return Fate::kRemoved;
  }

  // Stopping and removing a sandbox each kill whatever runs in it, so a check comes before each.
  Went TrySandbox(Index sandbox, const Removal& removal) {
    ASSIGN_OR_RETURN(const bool unchanged, check_.Sandbox(sandbox));
    if (!unchanged) return Fate::kSkipped;
    ASSIGN_OR_RETURN(const LastCheck::Contents contents,
                     check_.ContentsOf(sandbox, LastCheck::Allowed::kJudged));
    if (contents == LastCheck::Contents::kOthers) return Fate::kSkipped;
    // The stop is the call that a broken network plugin hangs. Where it is safe it comes first, so
    // that a sandbox which cannot go keeps its containers and their logs.
    const bool seen = contents == LastCheck::Contents::kAllowed;
    if (seen) RETURN_IF_ERROR(gate_.StopSandbox(removal));
    const auto containers = plan_.index.containers_of_sandbox[sandbox];
    for (const Index container : containers) {
      // That container's back-off holds its sandbox too.
      if (!RemoveFirst(container, containers)) return Fate::kLeftForNextPlan;
    }
    if (!seen) {
      ASSIGN_OR_RETURN(const bool emptied, check_.Empty(sandbox));
      if (!emptied) return Fate::kSkipped;
      RETURN_IF_ERROR(gate_.StopSandbox(removal));
    }
    ASSIGN_OR_RETURN(const bool empty, check_.Empty(sandbox));
    if (!empty) return Fate::kSkipped;
    if (Interrupted()) return Fate::kLeftForNextPlan;
    RETURN_IF_ERROR(gate_.RemoveSandbox(removal));
    return Fate::kRemoved;
  }

  // For one of `all` the containers that must go before another item. False if that item has to
  // wait for the next plan. The first is tried even under a stale plan, so that a round gets
  // somewhere.
  bool RemoveFirst(Index container, std::span<const Index> all) {
    if ((container != all.front() && Stale()) || Interrupted()) return false;
    const Fate fate = RemoveOnce(container);
    return fate == Fate::kRemoved || fate == Fate::kSkipped;
  }

  Fate RemoveOnce(Index container) {
    Attempt& attempt = containers_[container];
    std::call_once(attempt.once, [&] { attempt.fate = Remove(ListKind::kContainers, container); });
    return attempt.fate;
  }

  Fate Remove(ListKind list, Index item) {
    const Reason reason = plan_.verdicts[list][item].reason;
    Removal removal = list == ListKind::kContainers
                          ? RemovalOf(snapshot_.containers.items[item], reason)
                          : RemovalOf(snapshot_.sandboxes.items[item], reason);
    removal.spared = plan_.spared[list][item] && plan_.critical != PerList<bool>();
    const ApiPod* api = plan_.index.pods[plan_.index.pod_of[list][item]].api;
    if (list == ListKind::kSandboxes && api != nullptr && api->finished())
      removal.finished_at = api->finished_at.value_or(base::Time());
    const auto retry = carryover_.retries.find(removal.id);
    removal.counted = retry != carryover_.retries.end() && retry->second.counted;
    const Went went =
        list == ListKind::kContainers ? TryContainer(item, removal) : TrySandbox(item, removal);
    if (went == Went(Fate::kRemoved)) NoteRemoved(list, item);
    if (went.value_or(Fate::kSkipped) == Fate::kSkipped) Record(removal, went);
    return went.value_or(Fate::kFailed);
  }

  void Record(const Removal& removal, const Went& went) {
    const std::string error = base::Message(went.status());
    if (went.ok()) return gate_.Skipped(removal.id, kChanged);
    // Usually the kubelet is removing it, and then the next reading lacks it.
    if (cri::SaysBeingRemoved(error)) return gate_.Skipped(removal.id, error);
    if (Interrupted() ||
        (cri::IsOutage(executor_.runtime, went.status()) && outage_.exchange(true)))
      return;
    gate_.Failed(FailureOf("remove", removal, error));
  }

  const Executor& executor_;
  Gate& gate_;
  const cri::Snapshot& snapshot_;
  const Plan& plan_;
  const Carryover& carryover_;
  base::Moment stale_at_;
  LastCheck check_;
  base::Workers workers_;
  std::vector<Attempt> containers_;
  base::Mutex mutex_;
  Replies left_ ABSL_GUARDED_BY(mutex_);
  std::atomic<Index> failed_newer_ = kNone;  // The last; they come one pod after another.
  std::atomic<bool> outage_ = false;
};

}  // namespace

Executor::Ending Executor::Remove(const Observed& observed, const Plan& plan,
                                  const Carryover& carryover) const {
  return Removals(*this, observed, plan, carryover).Run();
}

}  // namespace guard
