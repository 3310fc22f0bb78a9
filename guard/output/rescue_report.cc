#include "guard/output/rescue_report.h"

#include <algorithm>

#include "base/text.h"
#include "guard/output/causes.h"

namespace guard::output {
namespace {

constexpr std::size_t kCausesKept = 5;
constexpr std::size_t kGroupsKept = 50;
constexpr std::size_t kPodsKept = 50;

// The time before which only a twentieth of the fuller list's pile was made. The very oldest item
// would not do, because most nodes hold a few from their first day.
std::optional<base::Time> PileBegan(const Plan& plan) {
  const Sizes sizes = SizesOf(plan.lists);
  const ListKind fuller =
      sizes.sandboxes > sizes.containers ? ListKind::kSandboxes : ListKind::kContainers;
  std::vector<std::pair<base::Time, std::uint32_t>> by_age;
  std::uint64_t total = 0;
  ForEachList(plan.seen.runtime, [&](ListKind list, const auto& items) {
    for (std::size_t i = 0; list == fuller && i < items.size(); ++i) {
      if (plan.verdicts[list][i].reason == Reason::kLive && plan.reclaimable[list] > 0) continue;
      total += by_age.emplace_back(items[i].created_at, items[i].bytes).second;
    }
  });
  std::ranges::sort(by_age);
  std::uint64_t older = 0;
  for (const auto& [created_at, bytes] : by_age) {
    older += bytes;
    if (20 * older >= total) return created_at;
  }
  return std::nullopt;
}

// A pod chooses its names and keys, and a runtime its errors.
void ShortenTexts(Document& node) {
  constexpr std::size_t kLongest = 400;
  if (node.is_string()) node = base::Printable(node.get<std::string>()).substr(0, kLongest);
  if (!node.is_structured()) return;
  for (Document& each : node) ShortenTexts(each);
}

}  // namespace

RescueReport::RescueReport(const Plan& plan, std::string_view by, std::string node)
    : rescue_(plan.level == Level::kOver) {
  const PerList<Measure> lists = plan.lists;
  const std::vector<Cause> causes = FindCauses(plan.seen, plan.index, kCausesKept);
  if (!causes.empty()) top_cause_ = Sentence(causes.front());
  const std::optional<base::Time> began = PileBegan(plan);
  head_ = {{"formatVersion", kReportFormat},
           {"version", CRI_GUARD_VERSION},
           {"by", by},
           {"node", std::move(node)},
           {"startedAt", base::FormatTime(plan.seen.machine.now)},
           {"endedAt", nullptr},
           {"pileBeganAt", began ? Document(base::FormatTime(*began)) : Document()},
           {"overLimitSince",
            rescue_ ? Document(base::FormatTime(OverflowTime(plan.seen, false))) : Document()},
           {"limitBytes", plan.marks.limit},
           {"levelBefore", Name(plan.level)},
           {"levelAfter", nullptr},
           {"before", output::Describe(lists)},
           {"after", nullptr},
           {"topCause", top_cause_},
           {"causes", output::Describe(causes, {lists.containers.bytes, lists.sandboxes.bytes})},
           {"firstError", nullptr}};
}

void RescueReport::Add(const CycleSummary& summary, base::Time now) {
  head_["endedAt"] = base::FormatTime(now);
  head_["levelAfter"] = summary.plan ? Document(Name(summary.level())) : Document();
  head_["after"] = summary.plan ? output::Describe(summary.after) : Document();
  if (errors_ == 0 && !summary.failures.empty()) head_["firstError"] = summary.failures[0].message;
  errors_ += summary.failures.size();
  kubelet_restarts_ += summary.kubelet_restarts;
  reported_ += summary.statuses_written.size();
  for (const Removal& each : summary.removed) {
    total_.Add(each.bytes);
    groups_[{each.pod_namespace, each.kind, Name(each.reason)}].Add(each.bytes);
    if (each.kind == Kind::kPod && each.reason == Reason::kEvicted && pods_.size() < kPodsKept)
      pods_.push_back({{"namespace", each.pod_namespace}, {"pod", each.pod}, {"uid", each.id}});
  }
}

Document RescueReport::Describe() const {
  std::vector<std::pair<decltype(groups_)::key_type, Tally>> groups(groups_.begin(), groups_.end());
  std::ranges::stable_sort(groups, std::greater(),
                           [](const auto& each) { return each.second.bytes; });
  groups.resize(std::min(groups.size(), kGroupsKept));
  Document removed = Document::array();
  for (const auto& [group, tally] : groups) {
    const auto& [pod_namespace, kind, reason] = group;
    removed.push_back({{"namespace", pod_namespace},
                       {"kind", Name(kind)},
                       {"reason", reason},
                       {"items", tally.items},
                       {"bytes", tally.bytes}});
  }
  Document document = head_;
  document.update({{"errors", errors_},
                   {"removedItems", total_.items},
                   {"removedBytes", total_.bytes},
                   {"removed", std::move(removed)},
                   {"evictedPods", pods_},
                   {"kubeletRestarts", kubelet_restarts_},
                   {"reportedPods", reported_}});
  ShortenTexts(document);
  return document;
}

}  // namespace guard::output
