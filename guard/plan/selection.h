// The items that a plan has taken so far, and those that it may still take.
#pragma once

#include <map>

#include "guard/plan/fair_order.h"
#include "guard/plan/sparing.h"
#include "guard/rules/replies.h"

namespace guard {

// Which items are chosen from. The kubelet's come only once the ordinary ones are used up, and
// spared ones after those.
enum class Turn : std::uint8_t { kOrdinary, kKubelets, kSpared, kBudget };

// Within a namespace, in the order that they go.
enum class Priority : std::uint8_t { kLeftOver, kSucceeded, kFailed, kKept, kTriedBefore };

// Pods that look gone count as taken here, where the plan itself gives them no step.
class Selection {
 public:
  // `plan` must say which lists are pressed, and who their largest holders are.
  Selection(const Policy& policy, const Retries& retries, Plan& plan);

  // Sorted, and without those that have been taken.
  const std::vector<Candidate>& Candidates(ListKind list, Turn turn);
  template <typename Admit>
  std::vector<Candidate> Candidates(ListKind list, Turn turn, const Admit& admit) {
    std::vector<Candidate> admitted;
    std::ranges::copy_if(Candidates(list, turn), std::back_inserter(admitted), admit);
    return admitted;
  }

  // Adds its step, after those of the runs that must go before it.
  void Take(Step step);

  [[nodiscard]] const PerList<std::vector<bool>>& taken() const { return taken_; }
  [[nodiscard]] const Replies& left() const { return left_; }
  [[nodiscard]] const Sizes& LeftOf(Index pod_namespace) const {
    return namespaces_[pod_namespace].bytes;
  }
  // Removable, not spared, and left alone by --namespace. No spared item goes in their place.
  [[nodiscard]] const Sizes& uncovered() const { return uncovered_; }
  // It is, or it holds, a superseded container of a pod that may be live. The kubelet deletes the
  // log with such a container. If we remove it, the log stays, and counts against the pod's
  // ephemeral storage until the pod ends.
  [[nodiscard]] bool BetterLeftToKubelet(Step step) const;
  // The container's sandbox would not go. Unless its list needs the room, it keeps its log then.
  [[nodiscard]] bool InStuckSandbox(Index container) const { return in_stuck_sandbox_[container]; }

 private:
  [[nodiscard]] Reason ReasonOf(Step step) const {
    return plan_.verdicts[step.list][step.item].reason;
  }
  [[nodiscard]] AnyItem ItemOf(Step step) const {
    return ItemAt(plan_.seen.runtime, step.list, step.item);
  }
  [[nodiscard]] bool Covered(Step step) const;
  [[nodiscard]] bool HasTurn(Step step, Turn turn) const;
  [[nodiscard]] bool Eligible(Step step, Turn turn) const;
  [[nodiscard]] Priority RankOf(Step step) const;
  [[nodiscard]] std::uint64_t BytesPerCall(Step step) const;
  void TakeEarlierRuns(Step step);
  void Deduct(Step step, bool confirmed);

  const Policy& policy_;
  const Retries& retries_;
  Plan& plan_;
  const std::vector<cri::Container>& containers_ = plan_.seen.runtime.containers.items;
  const std::vector<cri::Sandbox>& sandboxes_ = plan_.seen.runtime.sandboxes.items;
  Sparing sparing_{plan_, policy_};
  Sizes uncovered_;
  Replies left_{plan_.seen};
  std::vector<Namespace> namespaces_ = plan_.index.namespaces;
  PerList<std::vector<bool>> taken_{std::vector<bool>(containers_.size()),
                                    std::vector<bool>(sandboxes_.size())};
  std::vector<bool> in_stuck_sandbox_ = taken_.containers;
  // The sort is the dearest part of a plan, so it is done once.
  std::map<std::pair<ListKind, Turn>, std::vector<Candidate>> candidates_;
};

}  // namespace guard
