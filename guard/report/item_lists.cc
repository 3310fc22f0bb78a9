#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "guard/plan/removal.h"
#include "guard/report/results.h"
#include "guard/report/terminal.h"

namespace guard::report {
namespace {

// As crictl spells a state.
std::string Title(std::string_view state) {
  if (state == "notready") return "NotReady";
  return absl::ascii_toupper(state.front()) + std::string(state.substr(1));
}

// What the plan has in store for one item.
struct Fate {
  Fate(const Plan& plan, ListKind list, Index item)
      : reason(plan.verdicts[list][item].reason),
        evicted(plan.evicted[list][item]),
        planned(plan.planned[list][item] || evicted),
        spared(plan.spared[list][item] && Removable(reason) && !planned) {}

  [[nodiscard]] std::string_view verdict() const { return planned ? "remove" : "keep"; }
  [[nodiscard]] std::string_view why() const {
    if (evicted) return kEvicted;
    if (spared) return "spared";
    return Removable(reason) && !planned ? "not-needed" : Name(reason);
  }

  Reason reason;
  bool evicted;
  bool planned;
  bool spared;
};

template <typename Item>
struct Row : Fate {
  const Item* item;
  base::Time created_at;  // The item's, where sorting finds it without a cache miss.
};

// As in crictl, ids match by prefix and names by regular expression.
template <typename Item>
bool Matches(const Item& item, const Listing& listing, const RE2& name_pattern) {
  std::string_view sandbox = item.id;
  std::string_view name = item.pod_name;
  if constexpr (std::is_same_v<Item, cri::Container>) {
    sandbox = item.sandbox_id;
    name = item.name;
  }
  return (listing.state.empty() || Name(item.state) == listing.state) &&
         (listing.pod_namespace.empty() || item.pod_namespace == listing.pod_namespace) &&
         item.id.starts_with(listing.id) &&
         (sandbox.starts_with(listing.pod) || item.pod_name == listing.pod) &&
         (listing.name.empty() || RE2::PartialMatch({name.data(), name.size()}, name_pattern)) &&
         (!listing.with_labels || listing.with_labels->contains(item.id));
}

// Newest first, as in crictl.
template <typename Item>
std::vector<Row<Item>> Rows(const std::vector<Item>& items, const Plan& plan, ListKind list,
                            const Listing& listing) {
  std::vector<Row<Item>> rows;
  const RE2 name_pattern(listing.name, RE2::Quiet);
  rows.reserve(items.size());
  for (Index i = 0; i < items.size(); ++i) {
    if (Matches(items[i], listing, name_pattern))
      rows.push_back({{plan, list, i}, &items[i], items[i].created_at});
  }
  std::ranges::sort(rows, std::greater(),
                    [](const Row<Item>& row) { return std::tie(row.created_at, row.item->id); });
  return rows;
}

template <typename Item>
Document Describe(const Row<Item>& row) {
  const Item& item = *row.item;
  Document document{{"id", item.id},
                    {"namespace", item.pod_namespace},
                    {"pod", item.pod_name},
                    {"podUid", item.pod_uid},
                    {"attempt", item.attempt},
                    {"state", Name(item.state)},
                    {"createdAt", base::FormatTime(item.created_at)},
                    {"bytes", item.bytes},
                    {"removable", Removable(row.reason)},
                    {"planned", row.planned},
                    {"spared", row.spared},
                    {"reason", Name(row.reason)}};
  if constexpr (std::is_same_v<Item, cri::Container>) {
    document.update({{"sandboxId", item.sandbox_id}, {"name", item.name}, {"image", item.image}});
  }
  return document;
}

// False if a table is wanted instead.
template <typename Item>
bool PrintForPrograms(const std::vector<Row<Item>>& rows, ListKind list, bool complete,
                      const Settings& settings) {
  if (settings.listing.quiet) {
    for (const Row<Item>& row : rows) Write(base::Printable(row.item->id) + "\n");
    return true;
  }
  if (settings.output == Output::kTable) return false;
  Print(
      {{"complete", complete}}, Name(list), rows.size(),
      [&](std::size_t i) { return Describe(rows[i]); }, settings.output);
  return true;
}

std::string_view ShortId(std::string_view id, const Listing& listing) {
  constexpr std::size_t kAsInCrictl = 13;
  return listing.no_trunc ? id : id.substr(0, kAsInCrictl);
}

// Formats a value only if it differs from the last. Neighbouring rows mostly have the same.
template <typename Value, typename Format>
auto Remembering(Format format) {
  return [format, last = std::optional<Value>(), text = std::string()](Value value) mutable {
    if (std::exchange(last, value) != value) text = format(value);
    return std::string_view(text);
  };
}

// Calls `add(row, age, state, size)` for each row.
template <typename Item, typename Add>
void ForEachRow(const std::vector<Row<Item>>& rows, base::Time now, const Add& add) {
  constexpr std::size_t kLookAhead = 8;
  using Second = std::chrono::sys_seconds;
  auto age = Remembering<Second>([&](Second then) { return base::HumanAge(then, now); });
  auto state = Remembering<decltype(Item::state)>([](auto each) { return Title(Name(each)); });
  auto size = Remembering<std::uint32_t>(base::HumanSize);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // The rows are sorted by age, and their records and strings are not.
    if (i + 2 * kLookAhead < rows.size()) {
      __builtin_prefetch(&rows[i + 2 * kLookAhead].item->id);
      __builtin_prefetch(&rows[i + 2 * kLookAhead].item->pod_name);
      __builtin_prefetch(&rows[i + 2 * kLookAhead].item->bytes);
      const Item& soon = *rows[i + kLookAhead].item;
      for (const std::string_view text : {soon.id, soon.pod_name, soon.pod_namespace})
        __builtin_prefetch(text.data());
      if constexpr (std::is_same_v<Item, cri::Container>) {
        for (const std::string_view text : {soon.sandbox_id, soon.name, soon.image})
          __builtin_prefetch(text.data());
      }
    }
    const Item& item = *rows[i].item;
    add(rows[i], age(std::chrono::floor<std::chrono::seconds>(item.created_at)), state(item.state),
        size(item.bytes));
  }
}

std::string_view ShortImage(std::string_view image, const Listing& listing) {
  constexpr std::string_view kDigest = "sha256:";
  if (listing.no_trunc) return image;
  if (image.starts_with(kDigest)) return ShortId(image.substr(kDigest.size()), listing);
  return image.substr(0, image.find('@'));
}

}  // namespace

absl::Status CheckNamePattern(std::string_view pattern) {
  const RE2 compiled(std::string(pattern), RE2::Quiet);
  if (compiled.ok()) return absl::OkStatus();
  return base::Invalid("'{}' is not a regular expression: {}", pattern, compiled.error());
}

Document DescribeItem(const Observation& observation, const Plan& plan, Step item) {
  const auto [list, i] = item;
  const auto describe = [&](const auto& each) {
    return Describe(Row<std::remove_cvref_t<decltype(each)>>{
        {plan, item.list, item.item}, &each, each.created_at});
  };
  return list == ListKind::kContainers ? describe(observation.runtime.containers.items[i])
                                       : describe(observation.runtime.sandboxes.items[i]);
}

void PrintContainers(const Observation& observation, const Plan& plan, const Settings& settings) {
  const auto& list = observation.runtime.containers;
  const Listing& listing = settings.listing;
  const auto rows = Rows(list.items, plan.forecast(), ListKind::kContainers, listing);
  if (PrintForPrograms(rows, ListKind::kContainers, list.complete, settings)) return;
  PrintLongTable(
      {"CONTAINER", "IMAGE", "CREATED", "STATE", "NAME", "ATTEMPT", "POD ID", "POD", "NAMESPACE",
       "SIZE", "VERDICT", "REASON"},
      [&](const TakeRow& take) {
        ForEachRow(
            rows, observation.machine.now, [&](const auto& row, auto age, auto state, auto size) {
              const cri::Container& item = *row.item;
              take({ShortId(item.id, listing), ShortImage(item.image, listing), age, state,
                    item.name, std::to_string(item.attempt), ShortId(item.sandbox_id, listing),
                    item.pod_name, item.pod_namespace, size, row.verdict(), row.why()});
            });
      });
}

void PrintSandboxes(const Observation& observation, const Plan& plan, const Settings& settings) {
  const auto& list = observation.runtime.sandboxes;
  const Listing& listing = settings.listing;
  const auto rows = Rows(list.items, plan.forecast(), ListKind::kSandboxes, listing);
  if (PrintForPrograms(rows, ListKind::kSandboxes, list.complete, settings)) return;
  PrintLongTable({"POD ID", "CREATED", "STATE", "NAME", "NAMESPACE", "ATTEMPT", "RUNTIME", "SIZE",
                  "VERDICT", "REASON"},
                 [&](const TakeRow& take) {
                   ForEachRow(
                       rows, observation.machine.now,
                       [&](const auto& row, auto age, auto state, auto size) {
                         const cri::Sandbox& item = *row.item;
                         take({ShortId(item.id, listing), age, state, item.pod_name,
                               item.pod_namespace, std::to_string(item.attempt),
                               item.runtime_handler.empty() ? "(default)" : item.runtime_handler,
                               size, row.verdict(), row.why()});
                       });
                 });
}

}  // namespace guard::report
