#include "guard/explain/advice.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "base/text.h"
#include "guard/explain/doubts.h"
#include "guard/explain/holds.h"
#include "guard/explain/new_prune.h"
#include "guard/explain/tally.h"
#include "guard/plan/forecast.h"
#include "guard/plan/removal.h"
#include "guard/rules/pod_result.h"

namespace guard {
namespace {

using base::Count;

std::string CountItems(ListKind list, std::uint64_t items) {
  return Count(items, list == ListKind::kContainers ? "container" : "sandbox");
}

std::string Afterwards(Level level) {
  return level == Level::kOver ? "A list will still be over the limit."
                               : fmt::format("The level will then be {}.", Name(level));
}

// `plan` is the forecast of `now`.
std::string DescribePrune(const Plan& now, const Plan& plan) {
  std::string text = fmt::format(
      "Remove the dead containers and sandboxes that are safe to remove. {} 'kubectl logs' stops "
      "working for removed containers.",
      Afterwards(LevelOf(SizesOf(plan.after), plan.marks)));
  if (now.level == Level::kOver) text += " Do this before you delete any pod.";
  if (now.recovery.next)
    text += " The configuration file has restart-kubelet: true, so this also RESTARTS THE KUBELET.";
  if (!plan.evictions.pods.empty()) {
    text += fmt::format(
        " The configuration file has evict: true, so this also EVICTS {}, which can RUN WORK "
        "TWICE:",
        Count(plan.evictions.pods.size(), "pod"));
  }
  for (const Index pod : plan.evictions.pods) {
    const Removal eviction = EvictionOf(plan, pod);
    text += fmt::format(" {}/{}{}", eviction.pod_namespace, eviction.pod,
                        pod == plan.evictions.pods.back() ? "." : ",");
  }
  if (!plan.deletions.pods.empty()) {
    text += fmt::format(
        " The configuration file has terminated-pods: delete, so this also deletes {} from the "
        "API.",
        Count(plan.deletions.pods.size(), "terminated pod"));
  }
  return text;
}

std::string_view Explain(Obstacle obstacle) {
  if (obstacle == Obstacle::kResourceClaims)
    return "only the kubelet can release a pod's resource claims.";
  if (obstacle == Obstacle::kStartUnknown)
    return "the API has no start time, so only the kubelet knows if the deadline has passed.";
  return "a termination message cannot be read. Either the pod has a volume of its own at that "
         "path, or cri-guard cannot see the kubelet's folders. In the chart, check kubeletRootDir "
         "and podLogsDir.";
}

class Adviser {
 public:
  Adviser(NewPrune prune, const Plan& forecast)
      : observation_(std::move(prune.seen)),
        plan_(forecast),
        policy_(std::move(prune.policy)),
        state_(std::move(prune.state)) {}

  std::vector<Advice> Run() {
    for (const Stuck& stuck : plan_.stuck) advice_.push_back({Explain(stuck)});
    if (!observation_.complete()) {
      advice_.push_back(
          {"A list could be read only in part, so only superseded items can be removed. Check the "
           "runtime's log for calls that fail or hang, or raise --timeout."});
    }
    if (observation_.exits_missing) {
      advice_.push_back(
          {"The runtime did not say how some containers exited, so their pods are kept. "
           "Check its log for status calls that fail or hang, or raise --timeout."});
    }
    if (plan_.trusts_api()) {
      WithTheApi();
    } else {
      WithoutTheApi();
    }
    ExplainWhatIsKept();
    return std::move(advice_);
  }

 private:
  // What the lists would weigh after a prune with those flags added.
  [[nodiscard]] Sizes After(std::initializer_list<bool Policy::*> flags) const {
    Policy policy = policy_;
    for (bool Policy::*flag : flags) policy.*flag = true;
    return SizesOf(Forecast(MakePlan(observation_, policy, state_), policy, state_).plan().after);
  }

  void ExplainWhatIsKept() {
    const ListKind list = Fuller(SizesOf(plan_.after));
    // A watch's view cannot tell a deleted pod from one that it has yet to hear of.
    const Analysis confirmed = Analyse(observation_, policy_, state_);
    std::map<std::pair<Reason, Doubt>, Tally> kept;
    std::map<Reason, std::uint64_t> bytes;
    ForEachList(observation_.runtime, [&](ListKind each, const auto& items) {
      for (Index i = 0; each == list && i < items.size(); ++i) {
        const Reason reason = confirmed.verdicts[list][i].reason;
        if (Removable(reason) || Removable(plan_.verdicts[list][i].reason) || plan_.Evicts(list, i))
          continue;
        kept[{reason, DoubtOf(confirmed, {list, i})}].Add(items[i].bytes);
        bytes[reason] += items[i].bytes;
      }
    });
    const Level level = LevelOf(SizesOf(plan_.after), plan_.marks);
    const std::size_t before = advice_.size();
    for (const auto& [why, tally] : kept) {
      const auto [reason, doubt] = why;
      // A twentieth of the limit is not what fills the list.
      if (bytes[reason] < plan_.marks.limit / 20) continue;
      advice_.push_back({fmt::format("Kept as {}: {} ({}). {}", Name(reason),
                                     CountItems(list, tally.items), base::HumanSize(tally.bytes),
                                     doubt != Doubt::kNoDoubt ? Explain(doubt, observation_, level)
                                                              : std::string(MeaningOf(reason)))});
    }
    if (advice_.size() > before)
      advice_.back().command = list == ListKind::kSandboxes ? "inspect pods" : "inspect containers";
  }

  void WithoutTheApi() {
    advice_.push_back(
        {fmt::format("Cannot confirm with the API server which pods have finished: {}. Fix that "
                     "(see --kubeconfig and --node-name), then check again.",
                     plan_.verdicts.api_untrusted_reason),
         "inspect"});
    const Sizes assumed = After({&Policy::assume_finished});
    if (Total(assumed) < Total(SizesOf(plan_.after))) {
      advice_.push_back(
          {"If you cannot fix it, and you know that every stopped pod is finished, use this "
           "command. A pod that is not finished will RUN AGAIN.",
           "prune --assume-finished"});
    }
    if (Total(After({&Policy::assume_finished, &Policy::include_previous_boot})) < Total(assumed)) {
      advice_.push_back(
          {"--assume-finished keeps pods from before this boot, which all look stopped, and pods "
           "of unknown age. Remove them only if the API server cannot start. They may RUN AGAIN.",
           "prune --assume-finished --include-previous-boot"});
    }
  }

  void WithTheApi() {
    const Sizes plain = SizesOf(plan_.after);
    if (LevelOf(plain, plan_.marks) != Level::kOver) return;
    if (!plan_.verdicts.evidence_of_sight.empty()) {
      return advice_.push_back(
          {fmt::format("--evict and --restart-kubelet do nothing now, because the kubelet seems "
                       "able to list its pods: {}. {}",
                       plan_.verdicts.evidence_of_sight,
                       observation_.api.node.pleg == Pleg::kUnhealthy
                           ? "But it reports a PLEG problem, so it may have fallen back to whole "
                             "lists. Restart it by hand, or turn streaming off in its settings and "
                             "in --kubelet-lists."
                           : "Check --kubelet-lists and --message-limit. A kubelet that is really "
                             "blind turns NotReady within three minutes.")});
    }
    AdviseRescue(plain);
    ExplainUnsettled();
  }

  void AdviseRescue(const Sizes& plain) {
    Policy restarting = policy_;
    restarting.restart_kubelet = true;
    restarting.evict = false;
    const Plan recovery = MakePlan(observation_, restarting, state_);
    const Sizes recovered = SizesOf(Forecast(recovery, restarting, state_).plan().after);
    const bool restart_helps = recovery.recovery.next && Total(recovered) < Total(plain);
    if (restart_helps) {
      const Level level = LevelOf(recovered, plan_.marks);
      // Where it ends the outage, no obstacle to a plain prune matters now.
      advice_.insert(
          level == Level::kOver ? advice_.end() : advice_.begin(),
          {fmt::format("Restart the kubelet, report the real results of the pods that have "
                       "finished, and remove them. No work runs twice. {} Do this before you "
                       "delete any pod. Add --dry-run to see the pods first.",
                       Afterwards(level)),
           "prune --restart-kubelet"});
      if (level != Level::kOver) return;
    }
    if (plan_.evictions.over_cap > 0) {
      return advice_.push_back(
          {fmt::format("One prune or cycle evicts at most {}, and {} more must be evicted. Prune "
                       "again, or raise --max-evictions-per-cycle.",
                       Count(policy_.max_evictions, "pod"), plan_.evictions.over_cap)});
    }
    if (policy_.restart_kubelet && !restart_helps && recovery.recovery.empty() &&
        !observation_.exits_missing && Total(After({&Policy::evict})) >= Total(plain)) {
      return AdviseEvictingWhatWaits(plain);
    }
    const Sizes evicted =
        restart_helps ? After({&Policy::restart_kubelet, &Policy::evict}) : After({&Policy::evict});
    if (Total(evicted) >= Total(restart_helps ? recovered : plain)) {
      if (!advice_.empty()) return;
      return advice_.push_back(
          {"No prune ends this now: what fills the list must be kept, and --evict takes only pods "
           "of over 32 KiB that are neither static nor protected. Stop new pods from coming to "
           "this node, and check again when some have ended."});
    }
    advice_.push_back(
        {"The last resort is to evict the largest pods. This can RUN WORK TWICE, and bypasses "
         "preStop hooks and disruption budgets. To see which pods would be evicted:",
         restart_helps ? "prune --restart-kubelet --evict --dry-run" : "prune --evict --dry-run"});
  }

  void ExplainUnsettled() {
    const PodIndex index = IndexPods(observation_);
    std::map<Obstacle, std::uint64_t> pods;
    for (Index i = 0; i < index.pods.size(); ++i) {
      const Pod& pod = index.pods[i];
      if (!pod.from_api || pod.api == nullptr || pod.api->finished()) continue;
      if (const auto result = FinalResult(observation_, index, i)) ++pods[result->obstacle];
    }
    pods.erase(Obstacle::kNoObstacle);
    for (const auto& [obstacle, count] : pods) {
      advice_.push_back({fmt::format("--restart-kubelet leaves {} to the kubelet: {}",
                                     Count(count, "ended pod"), Explain(obstacle))});
    }
  }

  // With --restart-kubelet, --evict spares every pod in which nothing runs.
  void AdviseEvictingWhatWaits(const Sizes& plain) {
    Policy policy = policy_;
    policy.restart_kubelet = false;
    policy.evict = true;
    if (Total(SizesOf(MakePlan(observation_, policy, state_).after)) >= Total(plain)) return;
    advice_.push_back(
        {"The last resort is to also evict large pods that are waiting to restart. This can RUN "
         "WORK TWICE. To see which pods would be evicted:",
         "prune --restart-kubelet=false --evict --dry-run"});
  }

  Observation observation_;
  const Plan& plan_;
  Policy policy_;
  State state_;
  std::vector<Advice> advice_;
};

}  // namespace

std::string Explain(const Stuck& stuck) {
  std::string items;
  for (const ListKind list : kLists) {
    if (stuck.items[list] > 0)
      items += (items.empty() ? "" : " and ") + CountItems(list, stuck.items[list]);
  }
  const std::string cause = base::Lower(stuck.cause);
  // A dead sandbox has no process to end, so a teardown that hangs is waiting for its network.
  const bool teardown_hangs =
      stuck.cause == kGivenUp || ((absl::StrContains(cause, "stoppodsandbox") ||
                                   absl::StrContains(cause, "removepodsandbox")) &&
                                  absl::StrContains(cause, "hangs"));
  const bool network =
      teardown_hangs || absl::StrContains(cause, "network") || absl::StrContains(cause, "cni");
  return fmt::format("Cannot remove {} ({}): {}. {}", items, base::HumanSize(Total(stuck.bytes)),
                     stuck.cause,
                     network ? "Fix the network plugin (CNI) on this node, then prune again."
                             : "Read the runtime's log, and restart the runtime: running "
                               "containers keep running. Then prune again.");
}

std::vector<Advice> AdviseOnTheRest(const Plan& plan, const Policy& policy, const State& state) {
  const Forecast later(plan, policy, state);
  const Plan& forecast = later.plan();
  const Level level = LevelOf(SizesOf(forecast.after), plan.marks);
  const bool well = level == Level::kOk;
  std::vector<Advice> advice;
  if (std::string spared = SparedItems(forecast, policy);
      !spared.empty() && (!well || policy.all)) {
    advice.push_back(
        {spared + (well ? "" : " To make room with them now:"),
         well ? "" : fmt::format("prune --critical-threshold {}", policy.high_percent)});
  }
  for (std::string& hold : Holds(forecast, policy, state)) advice.push_back({std::move(hold)});
  if (well) return advice;
  const std::vector<Advice> steps = Adviser(ForNewPrune(plan, policy, state), forecast).Run();
  advice.insert(level == Level::kOver ? advice.begin() : advice.end(), steps.begin(), steps.end());
  if (policy.only_namespace.empty()) return advice;
  for (Advice& each : advice) {
    if (each.command.starts_with("prune"))
      each.command += " --namespace " + base::ShellWord(policy.only_namespace);
  }
  advice.push_back({fmt::format("This run was limited to namespace {}. To see the whole node:",
                                policy.only_namespace),
                    "inspect"});
  return advice;
}

std::vector<Advice> Advise(const Plan& plan, const Policy& policy) {
  std::vector<Advice> advice = AdviseOnTheRest(plan, policy, {});
  if (plan.has_work() || !plan.deletions.pods.empty()) {
    const Forecast later(plan, policy);
    const Advice prune{DescribePrune(plan, later.plan()), "prune"};
    // A prune that leaves the node down only costs the other tenants their logs. It is named only
    // for what else the configuration makes it do.
    if (LevelOf(SizesOf(later.plan().after), plan.marks) != Level::kOver) {
      advice.insert(advice.begin(), prune);
    } else if (plan.recovery.next || !plan.evictions.pods.empty() || !plan.deletions.pods.empty()) {
      advice.push_back(prune);
    }
  }
  if (plan.terminated && plan.terminated->over()) {
    const auto surplus = ChooseSurplus(*plan.terminated, plan.index, policy, plan.seen.machine.now);
    advice.push_back(
        {fmt::format("This node has {}, and its threshold is {}. See those that are over it{}.",
                     Count(plan.terminated->pods.size(), "terminated pod"),
                     plan.terminated->threshold,
                     std::ranges::any_of(surplus, [](const Surplus& each) { return each.due(); })
                         ? "; prune --terminated-pods=delete deletes them"
                         : ""),
         "inspect terminated"});
  }
  return advice;
}

}  // namespace guard
