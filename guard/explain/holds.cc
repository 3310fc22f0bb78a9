#include "guard/explain/holds.h"

#include <fmt/format.h>

#include "base/text.h"
#include "guard/explain/tally.h"
#include "guard/plan/budget.h"

namespace guard {
namespace {

std::string InWholeSeconds(base::Duration left) {
  return base::FormatDuration(
      std::chrono::ceil<std::chrono::seconds>(std::max(left, base::Duration())));
}

// Items or pods, counted by what holds them.
class HoldTally {
 public:
  void Add(std::string why, std::optional<base::Time> until = {}) {
    Held& held = by_why_[std::move(why)];
    ++held.count;
    held.until = std::max(held.until, until);
  }

  [[nodiscard]] bool empty() const { return by_why_.empty(); }

  // "12 by --keep-failed, for up to 9m12s more; 3 by ..."
  [[nodiscard]] std::string Text(base::Time now) const {
    std::vector<std::string> parts;
    for (const auto& [why, held] : by_why_) {
      parts.push_back(fmt::format("{} {}", held.count, why));
      if (held.until)
        parts.back() += fmt::format(", for up to {} more", InWholeSeconds(*held.until - now));
    }
    return fmt::format("{}", fmt::join(parts, "; "));
  }

 private:
  struct Held {
    std::uint64_t count = 0;
    std::optional<base::Time> until;
  };

  std::map<std::string, Held> by_why_;
};

std::string_view HolderOf(Hold hold) {
  constexpr auto kHolders = std::to_array<std::string_view>(
      {"", "--terminated-pod-min-age", "--keep-failed", "--keep-succeeded",
       "a container that may still run, until it ends",
       "Argo, Volcano or Kubeflow, which may still need the result"});
  return kHolders.at(static_cast<std::size_t>(hold));
}

void AddSpared(const Plan& plan, const Policy& policy, const Sparing& sparing, Step item,
               HoldTally& held) {
  if (sparing.Protected(item)) return held.Add("by --protected-namespace");
  const base::Time until = sparing.Until(item);
  const Pod& pod = plan.PodOf(item);
  if (pod.api != nullptr && until > pod.api->age_start() + GraceOf(*pod.api, policy))
    return held.Add("because live pods fill the list and these have only just ended", until);
  held.Add(pod.api == nullptr ? "by --keep-failed or --keep-succeeded"
           : pod.failed()     ? "by --keep-failed"
                              : "by --keep-succeeded",
           until);
}

// The items that would not go, and the containers of such sandboxes.
PerList<std::vector<bool>> StuckItems(const Plan& plan, const Retries& retries) {
  PerList<std::vector<bool>> stuck;
  for (const ListKind list : kLists) {
    for (Index i = 0; i < plan.verdicts[list].size(); ++i)
      stuck[list].push_back(HeldBy(plan, retries, list, i, /*also_expired=*/true) != nullptr);
  }
  for (Index i = 0; i < stuck.sandboxes.size(); ++i) {
    if (!retries.by_id.contains(plan.seen.runtime.sandboxes.items[i].id)) continue;
    for (const Index held : plan.index.containers_of_sandbox[i]) stuck.containers[held] = true;
  }
  return stuck;
}

std::string HeldFromBudget(const Plan& plan, const Policy& policy, const State& state) {
  const Budget& budget = plan.budget;
  if (policy.max_dead_containers && !budget.most &&
      budget.dead_after > *policy.max_dead_containers) {
    return fmt::format(
        "This node has {} dead items, but their budget is off, because cri-dockerd deletes a "
        "container's log with it. To turn it on, set --maximum-dead-containers.",
        budget.dead_after);
  }
  if (budget.over() && !plan.steps.empty() && !policy.dry_run && StormComesFirst(plan, policy)) {
    return fmt::format(
        "{} stay, over the budget of {}, for as long as a storm's pods must be deleted.",
        base::Count(budget.dead, "dead item"), *budget.most);
  }
  if (!budget.stays_over() || plan.steps_await_list) return "";
  const Sparing sparing(plan, policy);
  const PerList<std::vector<bool>> stuck = StuckItems(plan, state.retries);
  HoldTally held;
  for (const ListKind list : kLists) {
    for (Index i = 0; i < plan.verdicts[list].size(); ++i) {
      const Step item{list, i};
      if (!CountsAsDead(plan, item, plan.planned)) continue;
      const Reason reason = plan.verdicts[list][i].reason;
      const base::Time old_enough = plan.DeadSince(item) + policy.min_container_age;
      if (!Removable(reason)) {
        held.Add(fmt::format("as {}", Name(reason)));
      } else if (sparing.SparesFromBudget(item)) {
        AddSpared(plan, policy, sparing, item, held);
      } else if (!policy.Covers(plan.index.namespaces[plan.PodOf(item).pod_namespace].name)) {
        held.Add("by --namespace");
      } else if (old_enough > plan.seen.machine.now) {
        held.Add("by --minimum-container-ttl-duration", old_enough);
      } else {
        held.Add(stuck[list][i] ? "because they are stuck" : "until the next batch");
      }
    }
  }
  return fmt::format("{} stay, over the budget of {}. They are kept: {}.",
                     base::Count(budget.dead_after, "dead item"), *budget.most,
                     held.Text(plan.seen.machine.now));
}

std::string LightestItems(const Plan& plan) {
  Tally light;
  ForEachList(plan.seen.runtime, [&](ListKind list, const auto& items) {
    for (Index i = 0; i < items.size() && plan.after[list].reply_bytes >= plan.marks.high; ++i) {
      if (plan.light[list][i] && !plan.planned[list][i] && !plan.spared[list][i])
        light.Add(items[i].bytes);
    }
  });
  if (light.items == 0) return "";
  return fmt::format(
      "The lightest dead items stay until their removal would lower the level: {} ({}).",
      base::Count(light.items, "item"), base::HumanSize(light.bytes));
}

std::string HeldFromDeletion(const Plan& plan, const Policy& policy, const State& state) {
  if (policy.terminated != TerminatedMode::kDelete || !plan.terminated) return "";
  const base::Time now = plan.seen.machine.now;
  const std::vector<Surplus> surplus = ChooseSurplus(*plan.terminated, plan.index, policy, now);
  std::vector<std::string> parts{HeldPods(surplus, now)};
  const auto wait = [&](std::string_view why, base::Moment until) {
    if (policy.unattended && until > plan.seen.ended_at)
      parts.push_back(fmt::format("Deletions wait {} more, {}.",
                                  InWholeSeconds(until - plan.seen.ended_at), why));
  };
  base::Moment next_try;
  for (const Surplus& each : surplus) {
    if (const Retry* retry = state.retries.Waiting(each.pod->uid))
      next_try = std::max(next_try, retry->backoff.until);
  }
  if (state.deletions.pace.wait > base::Duration())
    next_try = std::max(next_try, state.deletions.pace.until);
  wait("because the API server refused the last", next_try);
  if (plan.deletions.awaits_list)
    wait("for the next consistent list of pods", state.api.next_list_at);
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string HeldFromRecovery(const Plan& plan, const State& state) {
  const base::Duration left = state.recovery.pause.until - plan.seen.ended_at;
  if (plan.recovery.empty() || plan.recovery.next || state.recovery.under_way() ||
      left <= base::Duration())
    return "";
  return fmt::format(
      "--restart-kubelet waits {} more, because the last recovery began less than {} ago. To "
      "recover now, run 'cri-guard prune --restart-kubelet'.",
      InWholeSeconds(left), base::FormatDuration(state.recovery.pause.wait));
}

std::string HeldByLock(const Plan& plan, const State& state) {
  if (plan.seen.has_lock || !state.cycle.waited_for_lock ||
      (!plan.recovery.next && plan.evictions.pods.empty()))
    return "";
  return "Another cri-guard, or its restart command, has the lock on this node, and only one may "
         "restart the kubelet or evict at a time. 'lslocks' shows who has it.";
}

}  // namespace

std::vector<std::string> Holds(const Plan& plan, const Policy& policy, const State& state) {
  std::vector<std::string> holds{HeldFromBudget(plan, policy, state), LightestItems(plan),
                                 HeldFromDeletion(plan, policy, state),
                                 policy.unattended ? HeldFromRecovery(plan, state) : "",
                                 HeldByLock(plan, state)};
  std::erase(holds, "");
  return holds;
}

std::string SparedItems(const Plan& plan, const Policy& policy) {
  const Sparing sparing(plan, policy);
  Tally spared;
  HoldTally held;
  ForEachList(plan.seen.runtime, [&](ListKind list, const auto& items) {
    for (Index i = 0; i < items.size() && (plan.pressed[list] || policy.all); ++i) {
      if (!plan.spared[list][i] || plan.planned[list][i]) continue;
      spared.Add(items[i].bytes);
      AddSpared(plan, policy, sparing, {list, i}, held);
    }
  });
  if (held.empty()) return "";
  return fmt::format(
      "Spared: {} ({}): {}. They are removed once a list reaches --critical-threshold.",
      base::Count(spared.items, "item"), base::HumanSize(spared.bytes),
      held.Text(plan.seen.machine.now));
}

std::string HoldOf(const Surplus& pod, base::Time now) {
  if (!pod.held_until) return std::string(HolderOf(pod.hold));
  return fmt::format("{}, for {} more", HolderOf(pod.hold), InWholeSeconds(*pod.held_until - now));
}

std::string HeldPods(std::span<const Surplus> surplus, base::Time now) {
  HoldTally held;
  for (const Surplus& each : surplus) {
    if (!each.due()) held.Add(fmt::format("by {}", HolderOf(each.hold)), each.held_until);
  }
  return held.empty()
             ? ""
             : fmt::format("Terminated pods over the threshold are held back from deletion: {}.",
                           held.Text(now));
}

}  // namespace guard
