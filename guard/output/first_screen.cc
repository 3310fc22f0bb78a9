#include "guard/output/first_screen.h"

#include <algorithm>

#include "base/text.h"
#include "guard/output/causes.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

std::string_view MeaningOfLevel(const Plan& plan) {
  if (plan.level == Level::kOk) return "both lists fit";
  if (plan.level == Level::kHigh) return "a list is nearing the limit";
  return plan.verdicts.evidence_of_sight.empty() || plan.seen.api.node.pleg == Pleg::kUnhealthy
             ? "a list is too big, so the kubelet is blind (it cannot list its pods)"
             : "a list is too big, but the kubelet still seems able to read it";
}

std::string Gauges(const Plan& plan) {
  std::string text;
  for (const ListKind list : kLists) {
    const Measure& measure = plan.lists[list];
    text += fmt::format("  {:<10}  {}, {}{}\n", Name(list), Gauge(measure.reply_bytes, plan.marks),
                        base::Count(measure.items, "item"), measure.complete ? "" : " (in part)");
    if (measure.reply_bytes == measure.bytes) continue;
    text += fmt::format("  {:<10}  That is the largest possible batch. The whole list is {}.\n", "",
                        base::HumanSize(measure.bytes));
  }
  return text;
}

std::size_t LinesOf(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

}  // namespace

bool HasPile(const Plan& plan) { return plan.level != Level::kOk || plan.budget.over(); }

void PrintFirstScreen(const Plan& plan, std::span<const Finding> findings,
                      std::span<const Cause> causes, std::span<const Advice> advice,
                      const Settings& settings) {
  // Of 24, two are for the last line, and one for the prompt.
  const std::size_t room = settings.wide ? SIZE_MAX : 21;
  std::string screen = fmt::format(
      "Level: {} - {}{}\n{}\n{}", Paint(StyleOf(plan.level), InWords(Name(plan.level))),
      MeaningOfLevel(plan), ButHurt(plan.level, findings), BlindnessWarning(plan), Gauges(plan));
  std::string remedy;
  if (HasPile(plan) && !causes.empty()) {
    const Sizes whole{plan.seen.runtime.containers.bytes, plan.seen.runtime.sandboxes.bytes};
    screen += "\n" + Wrap(Blame(causes.front(), whole), "Cause: ");
    if (const std::string text = Remedy(causes.front()); !text.empty() && !settings.wide)
      remedy = "\n" + Wrap("Afterwards, tell the owner: " + text);
  }
  std::string steps;
  std::size_t shown = 0;
  const std::size_t used = LinesOf(screen) + LinesOf(remedy);
  for (; shown < advice.size(); ++shown) {
    const std::string step = (shown == 0 ? "\nNext:\n" : "") + Paragraph(advice[shown], settings);
    if (shown > 0 && used + LinesOf(steps) + LinesOf(step) > room) break;
    steps += step;
  }
  if (used + LinesOf(steps) > room) remedy.clear();
  Write(screen + steps + remedy);
  if (settings.wide) return Write(advice.empty() ? "\nNothing to do.\n" : "");
  const std::size_t left = advice.size() - shown;
  Write(fmt::format("\n{}For {}the details, add -o wide.\n",
                    advice.empty() ? "Nothing to do. " : "",
                    left == 0 ? "" : base::Count(left, "more note") + " and "));
}

}  // namespace guard::output
