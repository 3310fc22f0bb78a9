#include "guard/output/item_lists.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "guard/explain/doubts.h"
#include "guard/output/terminal.h"
#include "guard/plan/removal.h"

namespace guard::output {
namespace {

// As crictl spells a state.
std::string Title(std::string_view state) {
  if (state == "notready") return "NotReady";
  return absl::ascii_toupper(state.front()) + std::string(state.substr(1));
}

// What the plan has in store for one item.
struct ItemVerdict {
  ItemVerdict(const Plan& plan, ListKind list, Index item)
      : reason(plan.verdicts[list][item].reason),
        doubt(DoubtOf(plan, {list, item})),
        evicted(plan.Evicts(list, item)),
        planned(plan.planned[list][item] || evicted),
        spared(plan.spared[list][item] && Removable(reason) && !planned) {}

  [[nodiscard]] std::string_view action() const { return planned ? "remove" : "keep"; }
  [[nodiscard]] std::string why() const {
    if (evicted) return std::string(Name(Reason::kEvicted));
    if (spared) return "spared";
    if (doubt != Doubt::kNoDoubt) return fmt::format("{} ({})", Name(reason), Name(doubt));
    return std::string(Removable(reason) && !planned ? "not-needed" : Name(reason));
  }

  Reason reason;
  Doubt doubt;
  bool evicted;
  bool planned;
  bool spared;
};

template <typename Item>
constexpr ListKind kListOf =
    std::is_same_v<Item, cri::Container> ? ListKind::kContainers : ListKind::kSandboxes;

// As in crictl, ids match by prefix and names by regular expression.
template <typename Item>
bool Matches(const Item& item, const Listing& listing, const std::optional<RE2>& name_pattern) {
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
         (!name_pattern || RE2::PartialMatch({name.data(), name.size()}, *name_pattern)) &&
         (!listing.with_labels || listing.with_labels->contains(item.id));
}

// Newest first, as in crictl.
template <typename Item>
std::vector<Index> ChooseRows(const std::vector<Item>& items, const Listing& listing) {
  std::optional<RE2> name_pattern;
  if (!listing.name.empty()) name_pattern.emplace(listing.name, RE2::Quiet);
  std::vector<Index> rows;
  for (Index i = 0; i < items.size(); ++i) {
    if (Matches(items[i], listing, name_pattern)) rows.push_back(i);
  }
  std::ranges::sort(rows, std::greater(),
                    [&](Index i) { return std::tie(items[i].created_at, items[i].id); });
  return rows;
}

template <typename Item>
Document DescribeRow(const Item& item, const ItemVerdict& verdict) {
  Document document{{"id", item.id},
                    {"namespace", item.pod_namespace},
                    {"pod", item.pod_name},
                    {"podUid", item.pod_uid},
                    {"attempt", item.attempt},
                    {"state", Name(item.state)},
                    {"createdAt", base::FormatTime(item.created_at)},
                    {"bytes", item.bytes},
                    {"removable", Removable(verdict.reason)},
                    {"planned", verdict.planned},
                    {"spared", verdict.spared},
                    {"reason", Name(verdict.reason)}};
  if (verdict.doubt != Doubt::kNoDoubt) document["doubt"] = Name(verdict.doubt);
  if constexpr (std::is_same_v<Item, cri::Container>) {
    document.update({{"sandboxId", item.sandbox_id}, {"name", item.name}, {"image", item.image}});
  }
  return document;
}

std::string_view ShortId(std::string_view id, const Listing& listing) {
  constexpr std::size_t kAsInCrictl = 13;
  return listing.no_trunc ? id : id.substr(0, kAsInCrictl);
}

std::string_view ShortImage(std::string_view image, const Listing& listing) {
  constexpr std::string_view kDigest = "sha256:";
  if (listing.no_trunc) return image;
  if (image.starts_with(kDigest)) return ShortId(image.substr(kDigest.size()), listing);
  return image.substr(0, image.find('@'));
}

void AddRow(Table& table, const cri::Container& item, const ItemVerdict& verdict, base::Time now,
            const Listing& listing) {
  table.Add({ShortId(item.id, listing), ShortImage(item.image, listing),
             base::HumanAge(item.created_at, now), Title(Name(item.state)), item.name,
             std::to_string(item.attempt), ShortId(item.sandbox_id, listing), item.pod_name,
             item.pod_namespace, base::HumanSize(item.bytes), verdict.action(), verdict.why()});
}

void AddRow(Table& table, const cri::Sandbox& item, const ItemVerdict& verdict, base::Time now,
            const Listing& listing) {
  table.Add({ShortId(item.id, listing), base::HumanAge(item.created_at, now),
             Title(Name(item.state)), item.pod_name, item.pod_namespace,
             std::to_string(item.attempt),
             item.runtime_handler.empty() ? "(default)" : item.runtime_handler,
             base::HumanSize(item.bytes), verdict.action(), verdict.why()});
}

Table EmptyTable(ListKind list) {
  if (list == ListKind::kContainers) {
    return {"CONTAINER", "IMAGE", "CREATED",   "STATE", "NAME",    "ATTEMPT",
            "POD ID",    "POD",   "NAMESPACE", "SIZE",  "VERDICT", "REASON"};
  }
  return {"POD ID",  "CREATED", "STATE", "NAME",    "NAMESPACE",
          "ATTEMPT", "RUNTIME", "SIZE",  "VERDICT", "REASON"};
}

template <typename Item>
void PrintRows(const cri::List<Item>& read, const Plan& plan, base::Time now,
               const Settings& settings) {
  const std::vector<Item>& items = read.items;
  const std::vector<Index> rows = ChooseRows(items, settings.listing);
  const auto verdict_of = [&](Index i) { return ItemVerdict(plan, kListOf<Item>, i); };
  if (settings.listing.quiet) {
    for (const Index i : rows) Write(base::Printable(items[i].id) + "\n");
    return;
  }
  if (settings.output != Output::kTable) {
    return Print(
        {{"complete", read.complete}}, Name(kListOf<Item>), rows.size(),
        [&](std::size_t row) { return DescribeRow(items[rows[row]], verdict_of(rows[row])); },
        settings.output);
  }
  Table table = EmptyTable(kListOf<Item>);
  for (const Index i : rows) AddRow(table, items[i], verdict_of(i), now, settings.listing);
  table.Print();
}

}  // namespace

absl::Status CheckNamePattern(std::string_view pattern) {
  const RE2 compiled(std::string(pattern), RE2::Quiet);
  if (compiled.ok()) return absl::OkStatus();
  return base::Invalid("'{}' is not a regular expression: {}", pattern, compiled.error());
}

Document DescribeItem(const cri::Snapshot& runtime, const Plan& forecast, Step item) {
  const ItemVerdict verdict(forecast, item.list, item.item);
  return item.list == ListKind::kContainers
             ? DescribeRow(runtime.containers.items[item.item], verdict)
             : DescribeRow(runtime.sandboxes.items[item.item], verdict);
}

void PrintItems(const cri::Snapshot& runtime, const Plan& forecast, ListKind list,
                const Settings& settings) {
  const base::Time now = forecast.seen.machine.now;
  list == ListKind::kContainers ? PrintRows(runtime.containers, forecast, now, settings)
                                : PrintRows(runtime.sandboxes, forecast, now, settings);
}

}  // namespace guard::output
