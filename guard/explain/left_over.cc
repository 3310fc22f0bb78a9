#include "guard/explain/left_over.h"

#include <algorithm>

namespace guard {
namespace {

// A kubelet's collector runs every minute.
constexpr std::chrono::minutes kLongEnoughToCollect{10};
// A kubelet makes one of either at a time, for each pod.
constexpr std::int64_t kMostReadySandboxes = 3;
constexpr std::int64_t kMostCreatedContainers = 10;

std::size_t EnoughToMatter(LeftOver kind) {
  // We cannot tell when a pod was deleted, and a node that has just been drained has some.
  constexpr std::size_t kUncollected = 100;
  if (kind == LeftOver::kKept) return kDefaultBudget + 1;
  return kind == LeftOver::kDeletedPods || kind == LeftOver::kOldSandboxes ? kUncollected : 1;
}

class LeftOverFinder {
 public:
  explicit LeftOverFinder(const Plan& plan) : plan_(plan) {
    for (Index i = 0; i < sandboxes_.size(); ++i) {
      const Index pod = plan.index.pod_of.sandboxes[i];
      if (pod != kNone && sandboxes_[i].state == cri::SandboxState::kReady) ++ready_[pod];
      for (const Index held : plan.index.containers_of_sandbox[i]) has_sandbox_[held] = true;
    }
    for (Index i = 0; i < containers_.size(); ++i) {
      const Index pod = plan.index.pod_of.containers[i];
      if (pod != kNone && containers_[i].state == cri::ContainerState::kCreated) ++created_[pod];
    }
  }

  [[nodiscard]] std::optional<LeftOver> KindOf(Step item) const {
    const Reason reason = plan_.verdicts[item.list][item.item].reason;
    const Index pod = plan_.index.pod_of[item.list][item.item];
    if (pod == kNone) return LeftOver::kKept;
    if (item.list == ListKind::kSandboxes) {
      if (sandboxes_[item.item].state == cri::SandboxState::kReady &&
          ready_[pod] > kMostReadySandboxes && !Removable(reason))
        return LeftOver::kReadySandboxes;
    } else if (!MayGo(reason)) {
      if (containers_[item.item].state == cri::ContainerState::kCreated &&
          created_[pod] > kMostCreatedContainers)
        return LeftOver::kNeverStarted;
      if (reason == Reason::kUnverified && Lost(item.item)) return LeftOver::kLostSandbox;
    }
    const Pod& owner = plan_.index.pods[pod];
    if (plan_.trusts_api() && owner.from_api && owner.api == nullptr &&
        LongAgo(owner.last_created_at))
      return LeftOver::kDeletedPods;
    if (reason == Reason::kSuperseded && item.list == ListKind::kSandboxes &&
        LongAgo(sandboxes_[item.item].created_at))
      return LeftOver::kOldSandboxes;
    // No node has room for a thousand pods that are all just starting.
    const bool needed = (reason == Reason::kLive || reason == Reason::kLatestExit) && owner.running;
    if (MayGo(reason) || needed) return std::nullopt;
    return LeftOver::kKept;
  }

 private:
  [[nodiscard]] bool LongAgo(base::Time time) const {
    return time < plan_.seen.machine.now - kLongEnoughToCollect;
  }

  // The sandboxes are read first, so a container that came during the reading may well have one.
  [[nodiscard]] bool Lost(Index container) const {
    const Observation& seen = plan_.seen;
    return !has_sandbox_[container] && !plan_.trusts_api() && seen.complete() &&
           containers_[container].created_at < seen.machine.now - seen.took;
  }

  const Plan& plan_;
  const std::vector<cri::Container>& containers_ = plan_.seen.runtime.containers.items;
  const std::vector<cri::Sandbox>& sandboxes_ = plan_.seen.runtime.sandboxes.items;
  std::vector<bool> has_sandbox_ = std::vector<bool>(containers_.size());
  // These two are for each pod.
  std::vector<std::int64_t> ready_ = std::vector<std::int64_t>(plan_.index.pods.size());
  std::vector<std::int64_t> created_ = ready_;
};

}  // namespace

std::map<LeftOver, std::vector<Step>> FindLeftOver(const Plan& plan) {
  const LeftOverFinder finder(plan);
  std::map<LeftOver, std::vector<Step>> found;
  for (const ListKind list : kLists) {
    for (Index i = 0; i < plan.verdicts[list].size(); ++i) {
      if (plan.planned[list][i]) continue;
      if (const auto kind = finder.KindOf({list, i})) found[*kind].push_back({list, i});
    }
  }
  std::erase_if(found,
                [](const auto& each) { return each.second.size() < EnoughToMatter(each.first); });
  return found;
}

}  // namespace guard
