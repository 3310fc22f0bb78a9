#include "guard/explain/tally.h"

#include "base/text.h"

namespace guard {

std::map<std::string_view, Tally> ByReason(const Plan& plan) {
  std::map<std::string_view, Tally> tallies;
  ForEachList(plan.seen.runtime, [&](ListKind list, const auto& items) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      tallies[Name(plan.verdicts[list][i].reason)].Add(items[i].bytes);
    }
  });
  return tallies;
}

std::string HeldBack(const Plan& plan) {
  const Tally held = ByReason(plan)[Name(Reason::kUnverified)];
  if (held.items == 0 || (plan.level == Level::kOk && plan.trusts_api())) return "";
  std::string why = plan.verdicts.api_untrusted_reason;
  if (!plan.seen.complete()) why = "a list could be read only in part";
  if (why.empty())
    why = "they are static pods, or the API server has not confirmed their deletion yet";
  return fmt::format("held back {} ({}) of stopped pods as unverified: {}",
                     base::Count(held.items, "item"), base::HumanSize(held.bytes), why);
}

}  // namespace guard
