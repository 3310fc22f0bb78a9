#include "guard/explain/findings.h"

#include <fmt/core.h>

#include "base/text.h"
#include "guard/explain/doubts.h"
#include "guard/explain/left_over.h"
#include "guard/explain/new_prune.h"
#include "guard/explain/storms.h"

namespace guard {
namespace {

// The kubelet asks once a second, and a healthy runtime answers in milliseconds.
constexpr std::chrono::seconds kSlowList{5};
// A guarded node has up to the budget, and that does not slow a relist enough to matter.
constexpr std::uint64_t kPile = kDefaultBudget + 1;

constexpr std::string_view kCheckTheRuntime =
    "Look for a full or slow disk, a lack of CPU or memory, and calls that hang in the runtime's "
    "log. Then restart the runtime: running containers keep running.";

class Diagnosis {
 public:
  Diagnosis(const Plan& plan, const Policy& policy, const State& state)
      : plan_(plan), policy_(policy), state_(state) {}

  std::vector<Finding> Run(Relief relief) {
    // A blind kubelet explains these, and the level tells of that.
    const bool sees = plan_.level != Level::kOver;
    if (sees && relief != Relief::kCleared) CheckNode();
    CheckDurations();
    if (relief == Relief::kNothing && plan_.level == Level::kOk) CheckBudget();
    CheckStuck();
    CheckStorms();
    for (const auto& [kind, items] : FindLeftOver(plan_)) {
      const bool collected = kind == LeftOver::kDeletedPods || kind == LeftOver::kOldSandboxes ||
                             kind == LeftOver::kKept;
      if ((sees && relief == Relief::kNothing) || !collected) Add(kind, items);
    }
    return std::move(findings_);
  }

 private:
  const Plan& PlanOfAll() {
    if (all_) return *all_;
    NewPrune prune = ForNewPrune(plan_, policy_, state_);
    prune.policy.all = true;
    return all_.emplace(MakePlan(std::move(prune.seen), prune.policy, prune.state));
  }

  void BlameThePileOrNot(std::string_view kind, std::string_view symptom) {
    const std::uint64_t removable = plan_.budget.dead - PlanOfAll().budget.dead_after;
    if (removable >= kPile) {
      findings_.push_back({kind,
                           {fmt::format("{} The likely cause is the pile of {} that are safe to "
                                        "remove. 'kubectl logs' stops working for them.",
                                        symptom, base::Count(removable, "dead item")),
                            "prune --all"}});
    } else if (plan_.budget.dead >= kPile) {
      findings_.push_back(
          {kind,
           {fmt::format(
                "{} The likely cause is the pile of {}, but most of them must be kept. To see why:",
                symptom, base::Count(plan_.budget.dead, "dead item")),
            FullerList()}});
    } else {
      findings_.push_back({kind,
                           {fmt::format("{} Dead items are not the cause: there are only {}. {}",
                                        symptom, plan_.budget.dead, kCheckTheRuntime)}});
    }
  }

  [[nodiscard]] std::string FullerList() const {
    return plan_.lists.sandboxes.items > plan_.lists.containers.items ? "inspect pods"
                                                                      : "inspect containers";
  }

  void CheckNode() {
    const ApiView& api = plan_.seen.api;
    if (!api.HasBoot(plan_.seen.machine.boot_id)) return;
    if (api.node.pleg == Pleg::kUnhealthy) {
      BlameThePileOrNot("pleg",
                        "The Node says 'PLEG is not healthy', although no list is over the limit: "
                        "the kubelet takes too long to read its pods from the runtime.");
    } else if (api.node.not_ready) {
      findings_.push_back(
          {"not-ready",
           {fmt::format("The Node is not Ready, and the size of the lists is not the cause. It "
                        "says: '{}'. Check that the kubelet runs, and read its log.",
                        *api.node.not_ready)}});
    }
  }

  void CheckDurations() {
    const auto& [containers, sandboxes] = plan_.seen.runtime;
    const base::Duration slower = std::max(containers.duration, sandboxes.duration);
    if (slower < kSlowList) return;
    BlameThePileOrNot("slow-list",
                      fmt::format("The runtime took {:.0f} seconds to list its {}, and the kubelet "
                                  "needs that list every second.",
                                  base::Seconds(slower),
                                  Name(slower == containers.duration ? ListKind::kContainers
                                                                     : ListKind::kSandboxes)));
  }

  // A budget below the default is a wish, and no sign of harm.
  [[nodiscard]] bool OverBudget() const {
    return plan_.budget.over() && plan_.budget.dead > kDefaultBudget;
  }

  void CheckBudget() {
    const Budget& budget = plan_.budget;
    if (!OverBudget() || budget.dead_after >= budget.dead) return;
    findings_.push_back(
        {"over-budget",
         {fmt::format("The runtime holds {}, and the budget is {}. They cost CPU and memory at "
                      "each list. A prune leaves {}.",
                      base::Count(budget.dead, "dead item"), *budget.most, budget.dead_after),
          "prune"}});
  }

  void CheckStuck() {
    if (plan_.level != Level::kOk || !OverBudget() || !plan_.budget.stays_over() ||
        plan_.stuck.empty())
      return;
    findings_.push_back(
        {"over-budget",
         {"The dead items stay over their budget. " + Explain(plan_.stuck.front())}});
  }

  void CheckStorms() {
    if (!plan_.terminated) return;
    const base::Time now = plan_.seen.machine.now;
    for (const Storm& storm : FindStorms(plan_.terminated->pods, now)) {
      if (storm.goes_on)
        findings_.push_back({"storm", {Sentence(storm, now) + " " + Remedy(storm)}});
    }
  }

  // The one that has the most of `items`, as kubectl takes it, and how many others have any.
  [[nodiscard]] std::pair<std::string, std::string> WorstPod(std::span<const Step> items) const {
    std::map<const Pod*, std::uint64_t> counts;
    for (const Step item : items) ++counts[&plan_.PodOf(item)];
    const auto [pod, count] =
        *std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second);
    const std::string pod_namespace(plan_.index.namespaces[pod->pod_namespace].name);
    std::string whose = fmt::format("pod {}/{}", pod_namespace, pod->name);
    if (counts.size() > 1) whose += " and " + base::Count(counts.size() - 1, "other pod");
    return {whose, fmt::format("-n {} {}", base::ShellWord(pod_namespace),
                               base::ShellWord(std::string(pod->name)))};
  }

  // Why the first of the commonest kind among them is kept.
  [[nodiscard]] std::string WhyKept(std::span<const Step> items) const {
    std::map<std::pair<Reason, Doubt>, std::uint64_t> counts;
    for (const Step item : items)
      ++counts[{plan_.verdicts[item.list][item.item].reason, DoubtOf(plan_, item)}];
    const auto [reason, doubt] =
        std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second)->first;
    if (MayGo(reason))
      return plan_.stuck.empty()
                 ? "They are spared; see --keep-failed, --keep-succeeded and --protected-namespace."
                 : Explain(plan_.stuck.front());
    std::string why = fmt::format("Most are kept as {}. ", Name(reason));
    if (reason == Reason::kUnverified && !plan_.trusts_api()) return why + ApiProblem();
    return why + (doubt != Doubt::kNoDoubt ? Explain(doubt, plan_.seen, plan_.level)
                                           : std::string(MeaningOf(reason)));
  }

  [[nodiscard]] std::string ApiProblem() const {
    return fmt::format(
        "Only the API server can confirm that their pods are over, and it cannot be used: {}. Fix "
        "that (see --kubeconfig and --node-name), then check again.",
        plan_.verdicts.api_untrusted_reason);
  }

  Advice Uncollected(std::string what, std::span<const Step> items) {
    what +=
        " A kubelet removes those within a minute or two. If they stay, its collector fails, most "
        "often because the network plugin (CNI) cannot tear a sandbox down; its log has the "
        "error. ";
    const auto goes = [&](Step item) -> bool { return PlanOfAll().planned[item.list][item.item]; };
    if (2 * std::ranges::count_if(items, goes) < std::ssize(items)) return {what + WhyKept(items)};
    return {what + "This removes them, with all other dead items, or shows that error:",
            "prune --all"};
  }

  void Add(LeftOver kind, std::span<const Step> items) {
    const auto sandboxes =
        static_cast<std::uint64_t>(std::ranges::count(items, ListKind::kSandboxes, &Step::list));
    const std::uint64_t containers = items.size() - sandboxes;
    const std::string what =
        sandboxes == 0
            ? base::Count(containers, "container")
            : base::Count(sandboxes, "sandbox") +
                  (containers == 0 ? "" : " and " + base::Count(containers, "container"));
    if (kind == LeftOver::kKept)
      return findings_.push_back(
          {"kept-items",
           {fmt::format(
                "The runtime holds {} that cri-guard may not remove, and they slow each list. {}",
                what, WhyKept(items)),
            FullerList()}});
    const auto [whose, pod] = WorstPod(items);
    switch (kind) {
      case LeftOver::kReadySandboxes:
        return findings_.push_back(
            {"ready-sandboxes",
             {fmt::format("{} of {} are ready, where a pod needs one. The kubelet keeps making "
                          "sandboxes that it cannot stop, and cri-guard never stops a ready one. "
                          "Find the error with 'kubectl describe pod {}', then delete the pod. If "
                          "it is deleted already, restart the kubelet.",
                          what, whose, pod)}});
      case LeftOver::kNeverStarted:
        return findings_.push_back(
            {"never-started",
             {fmt::format(
                 "{} of {} were created and never started. They cannot be removed while their pod "
                 "may be live. Find the error with 'kubectl describe pod {}', then delete the pod.",
                 what, whose, pod)}});
      case LeftOver::kLostSandbox:
        return findings_.push_back({"lost-sandbox",
                                    {fmt::format("The runtime has lost the sandbox of {} of {}. {}",
                                                 what, whose, ApiProblem()),
                                     "inspect"}});
      case LeftOver::kDeletedPods:
        return findings_.push_back(
            {"deleted-pods",
             Uncollected(
                 fmt::format("The runtime still holds {} of deleted pods: {}.", what, whose),
                 items)});
      default:
        return findings_.push_back(
            {"old-sandboxes",
             Uncollected(
                 fmt::format("The runtime still holds {} that newer ones have replaced, of {}.",
                             what, whose),
                 items)});
    }
  }

  const Plan& plan_;
  const Policy& policy_;
  const State& state_;
  std::optional<Plan> all_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> Diagnose(const Plan& plan, const Policy& policy, const State& state,
                              Relief relief) {
  return Diagnosis(plan, policy, state).Run(relief);
}

}  // namespace guard
