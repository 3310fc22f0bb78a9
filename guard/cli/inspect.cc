#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "guard/cli/commands.h"
#include "guard/explain/weight.h"
#include "guard/host/session.h"
#include "guard/output/item_lists.h"
#include "guard/output/notices.h"
#include "guard/output/results.h"
#include "guard/plan/forecast.h"

namespace guard::cli {
namespace {

using Printer = std::function<absl::Status(Session&, const Plan&, Settings&)>;

Result Show(Settings settings, const Printer& print) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(settings));
  ASSIGN_OR_RETURN(Observation seen, session->observer().Observe({}));
  const Plan plan = MakePlan(std::move(seen), settings.policy);
  RETURN_IF_ERROR(print(*session, plan, settings));
  return ExitFor(plan.level, /*any_finding=*/false);
}

// The records hold no labels, so the runtime is asked: for all at once if that reply fits.
template <typename Item>
absl::StatusOr<TextSet<std::string>> IdsWithLabels(cri::RuntimeClient& runtime,
                                                   const std::vector<Item>& items,
                                                   const std::string& selector) {
  std::map<std::string, std::string> labels;
  for (const auto each : absl::StrSplit(selector, ',')) {
    const std::pair<std::string, std::string> label = absl::StrSplit(each, absl::MaxSplits('=', 1));
    // Nothing has two values for one key.
    if (labels.insert(label).first->second != label.second) return TextSet<std::string>();
  }
  cri::Query<Item> query;
  for (const auto& [key, value] : labels) query.labels.emplace_back(key, value);
  ASSIGN_OR_RETURN(const cri::List<Item> selected, runtime.Select(query));
  TextSet<std::string> ids;
  for (const Item& item : selected.items) ids.emplace(item.id);
  if (selected.complete) return ids;
  for (const Item& item : items) {
    ASSIGN_OR_RETURN(const auto entries,
                     runtime.Entries(item.id, std::is_same_v<Item, cri::Sandbox>));
    const auto has = [&](const auto& label) {
      return std::ranges::any_of(entries, [&](const cri::MapEntry& each) {
        return each.label && each.key == label.first && each.value == label.second;
      });
    };
    if (std::ranges::all_of(labels, has)) ids.emplace(item.id);
  }
  return ids;
}

Result ShowList(Settings chosen, std::initializer_list<std::string_view> states, ListKind list) {
  std::string& state = chosen.listing.state = base::Lower(chosen.listing.state);
  if (!state.empty() && std::ranges::find(states, state) == states.end()) {
    return base::Invalid("--state: '{}' is not one of {}", state, fmt::join(states, ", "));
  }
  return Show(chosen, [&](Session& session, const Plan& plan, Settings& settings) -> absl::Status {
    const cri::Snapshot& runtime = plan.seen.runtime;
    Listing& listing = settings.listing;
    if (!listing.labels.empty()) {
      ASSIGN_OR_RETURN(
          listing.with_labels,
          list == ListKind::kContainers
              ? IdsWithLabels(session.reader(), runtime.containers.items, listing.labels)
              : IdsWithLabels(session.reader(), runtime.sandboxes.items, listing.labels));
    }
    output::WarnOfGaps(plan);
    output::PrintItems(runtime, Forecast(plan, settings.policy).plan(), list, settings);
    return absl::OkStatus();
  });
}

absl::Status ShowItem(const std::string& prefix, Session& session, const Plan& plan,
                      const Settings& settings) {
  std::vector<std::pair<Step, std::string_view>> found;
  ForEachList(plan.seen.runtime, [&](ListKind list, const auto& items) {
    for (Index i = 0; i < items.size(); ++i) {
      if (items[i].id.starts_with(prefix)) found.emplace_back(Step{list, i}, items[i].id);
    }
  });
  if (found.empty()) {
    return base::Invalid(
        "no container or sandbox has an id that starts with '{}'. To list them, run: cri-guard "
        "inspect containers, or cri-guard inspect pods. Both take --pod NAME.",
        prefix);
  }
  if (found.size() > 1)
    return base::Invalid("{} ids start with '{}'. Give more of the id.", found.size(), prefix);
  const auto [item, id] = found.front();
  ASSIGN_OR_RETURN(const auto entries,
                   session.reader().Entries(id, item.list == ListKind::kSandboxes));
  std::vector<cri::HeavyEntry> sizes;
  sizes.reserve(entries.size());
  for (const auto& [label, key, value] : entries)
    sizes.push_back({key, static_cast<std::uint32_t>(EntryBytes(key.size(), value.size())), label});
  output::WarnOfGaps(plan);
  output::PrintItem(plan.seen.runtime, Forecast(plan, settings.policy).plan(), item,
                    std::move(sizes), settings);
  return absl::OkStatus();
}

}  // namespace

Result Inspect(const Invocation& invocation) {
  const std::vector<std::string>& ids = invocation.operands;
  if (ids.size() > 1) return base::Invalid("not expected here: {}; inspect takes one id", ids[1]);
  std::vector<guard::Finding> findings;
  ASSIGN_OR_RETURN(
      const Exit exit,
      Show(invocation.settings, [&](Session& session, const Plan& plan, Settings& settings) {
        if (!ids.empty()) return ShowItem(ids.front(), session, plan, settings);
        settings.discovered = session.Describe(settings);
        findings = Diagnose(plan, settings.policy, {});
        output::WarnOfGaps(plan);
        output::PrintSummary(plan, findings, settings);
        return absl::OkStatus();
      }));
  return findings.empty() ? exit : Exit::kFinding;
}

Result InspectContainers(const Invocation& invocation) {
  return ShowList(invocation.settings, {"created", "running", "exited", "unknown"},
                  ListKind::kContainers);
}

Result InspectPods(const Invocation& invocation) {
  return ShowList(invocation.settings, {"ready", "notready"}, ListKind::kSandboxes);
}

Result InspectTerminated(const Invocation& invocation) {
  return Show(invocation.settings, [](Session&, const Plan& plan, const Settings& settings) {
    if (!plan.terminated) {
      const std::string& why = plan.verdicts.api_untrusted_reason;
      return base::Invalid(
          "cannot count terminated pods: {}",
          why.empty() ? "the Node reports no pod capacity; pass --terminated-pod-gc-threshold"
                      : why);
    }
    output::WarnOfGaps(plan);
    output::PrintSurplus(plan, settings);
    return absl::OkStatus();
  });
}

}  // namespace guard::cli
