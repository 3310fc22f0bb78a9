// The observer's status calls, and its look for token volumes.
#include "base/workers.h"
#include "guard/engine/observer.h"
#include "guard/rules/evidence.h"

namespace guard {
namespace {

// The containers of one pod whose exits are wanted.
struct Wanted {
  std::vector<const cri::Container*> containers;
  bool one_run_is_enough = false;  // A container that may have run tells all that is needed.
};

std::vector<Wanted> ExitsWanted(const Observation& seen, const ApiState& api,
                                const PodIndex& index) {
  const bool blind = seen.may_be_blind();
  std::vector<Wanted> wanted;
  const auto add = [&](std::span<const Index> containers, bool one_run_is_enough) {
    Wanted& of_pod = wanted.emplace_back(Wanted{{}, one_run_is_enough});
    for (const Index i : containers) {
      const cri::Container& container = seen.runtime.containers.items[i];
      if (container.state == cri::ContainerState::kExited) of_pod.containers.push_back(&container);
    }
  };
  for (Index i = 0; i < index.pods.size(); ++i) {
    const Pod& pod = index.pods[i];
    if (!pod.exited || !pod.from_api) continue;
    if (NeedsExits(seen, api, pod)) add(index.of_pod.containers[i], true);
    // A recovery would write its status.
    if (blind && pod.api != nullptr && pod.api->may_finish())
      add(LatestRuns(seen, index, i), false);
  }
  return wanted;
}

class StatusCalls {
 public:
  StatusCalls(const Observer& observer, const ReaderCache& before)
      : observer_(observer), before_(before), workers_(kWidth, observer.patience) {}

  void Run(std::vector<Wanted> wanted, Observation& seen) {
    std::erase_if(wanted, [&](Wanted& of_pod) { return Recall(of_pod); });
    workers_.Run(wanted.size(), [&](std::size_t pod) {
      for (const cri::Container* container : wanted[pod].containers) {
        const std::optional<Exit> exit = Ask(container->id);
        if (!exit) missing_ = true;
        if (exit && MayHaveRun(*container, *exit) && wanted[pod].one_run_is_enough) return;
      }
    });
    const base::Lock lock(mutex_);
    seen.exits = seen.cache.exits = std::make_shared<const Exits>(std::move(exits_));
    seen.cache.unanswered = std::move(unanswered_);
    seen.exits_missing = missing_;
  }

 private:
  static constexpr std::size_t kWidth = 4;
  // Each call that hangs costs a whole timeout, and a rescue may be waiting.
  static constexpr int kMostHangs = 32;

  // Takes what is known out of `of_pod`. True if nothing more is needed.
  bool Recall(Wanted& of_pod) {
    bool ran = false;
    std::erase_if(of_pod.containers, [&](const cri::Container* container) {
      const auto known = before_.exits->find(container->id);
      if (known == before_.exits->end()) return false;
      ran = ran || MayHaveRun(*container, known->second);
      const base::Lock lock(mutex_);
      exits_.insert(*known);
      return true;
    });
    return of_pod.containers.empty() || (ran && of_pod.one_run_is_enough);
  }

  std::optional<Exit> Ask(std::string_view id) {
    const auto hung = before_.unanswered.find(id);
    base::Backoff backoff = hung == before_.unanswered.end() ? kItemBackoff : hung->second;
    if (backoff.until > observer_.clock.Now() || hangs_ >= kMostHangs || outage_) {
      const base::Lock lock(mutex_);
      if (hung != before_.unanswered.end()) unanswered_.insert(*hung);
      return std::nullopt;
    }
    const auto status = observer_.runtime.FindContainer(id);
    workers_.Advanced();
    if (cri::IsOutage(observer_.runtime, status.status())) outage_ = true;
    const base::Lock lock(mutex_);
    if (absl::IsDeadlineExceeded(status.status()) && !outage_) {
      ++hangs_;
      backoff.Failed(observer_.clock.Now());
      unanswered_.emplace(id, backoff);
    }
    if (!status.ok() || status->item.id != id || status->item.state != cri::ContainerState::kExited)
      return std::nullopt;
    return exits_[id] = status->exit;
  }

  const Observer& observer_;
  const ReaderCache& before_;
  base::Workers workers_;
  std::atomic<int> hangs_ = 0;
  std::atomic<bool> outage_ = false;
  std::atomic<bool> missing_ = false;
  base::Mutex mutex_;
  Exits exits_ ABSL_GUARDED_BY(mutex_);
  TextMap<std::string, base::Backoff> unanswered_ ABSL_GUARDED_BY(mutex_);
};

// An empty or stale folder of that name may be all that we see, as in a container. The kubelet's
// own has a folder for some pod that the runtime knows.
bool IsTheKubelets(const Observer& observer, const PodIndex& index, std::string_view folder) {
  return std::ranges::any_of(index.pods, [&](const Pod& pod) {
    return pod.from_api &&
           observer.look(fmt::format("{}/{}", folder, pod.uid)) == Presence::kPresent;
  });
}

void LookForVolumes(const Observer& observer, const ApiState& api, const PodIndex& index,
                    Observation& seen) {
  TextMap<std::string_view, bool> visible;
  for (Index pod = 0; pod < index.pods.size(); ++pod) {
    if (!NeedsExits(seen, api, index.pods[pod])) continue;
    for (const Index i : index.of_pod.containers[pod]) {
      const cri::Container& container = seen.runtime.containers.items[i];
      const Exit* exit = seen.ExitOf(container.id);
      if (exit == nullptr || !MayHaveRun(container, *exit)) continue;
      const auto folder = PodsFolderOf(exit->token_mount, index.pods[pod].uid);
      if (!folder) continue;
      const auto [known, added] = visible.try_emplace(*folder);
      if (added) known->second = IsTheKubelets(observer, index, *folder);
      const Presence presence =
          known->second ? observer.look(exit->token_mount) : Presence::kUnknown;
      seen.token_volumes[exit->token_mount] = presence;
      if (presence == Presence::kUnknown) seen.hidden_pods_folder = *folder;
    }
  }
}

}  // namespace

void Observer::ReadExits(const State& state, Observation& seen) const {
  if (!seen.complete() || !seen.api.WhyUntrusted(seen.machine.boot_id).empty()) return;
  const PodIndex index = IndexPods(seen);
  StatusCalls(*this, state.cache).Run(ExitsWanted(seen, state.api, index), seen);
  LookForVolumes(*this, state.api, index, seen);
}

}  // namespace guard
