#include "guard/report/item_lists.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "guard/plan/removal.h"
#include "guard/report/doubts.h"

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
        doubt(DoubtOf(plan.index, plan.verdicts, {list, item})),
        evicted(plan.evicted[list][item]),
        planned(plan.planned[list][item] || evicted),
        spared(plan.spared[list][item] && Removable(reason) && !planned) {}

  [[nodiscard]] std::string_view verdict() const { return planned ? "remove" : "keep"; }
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
         item.id.view().starts_with(listing.id) &&
         (sandbox.starts_with(listing.pod) || item.pod_name == listing.pod) &&
         (!name_pattern || RE2::PartialMatch({name.data(), name.size()}, *name_pattern)) &&
         (!listing.with_labels || listing.with_labels->contains(item.id));
}

// Newest first, as in crictl.
template <typename Item>
std::vector<Index> ChooseRows(const std::vector<Item>& items, const Listing& listing) {
  std::optional<RE2> name_pattern;
  if (!listing.name.empty()) name_pattern.emplace(listing.name, RE2::Quiet);
  std::vector<std::pair<base::Time, Index>> dated;
  dated.reserve(items.size());
  for (Index i = 0; i < items.size(); ++i) {
    if (Matches(items[i], listing, name_pattern)) dated.emplace_back(items[i].created_at, i);
  }
  std::ranges::sort(dated, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : items[a.second].id > items[b.second].id;
  });
  std::vector<Index> rows(dated.size());
  std::ranges::transform(dated, rows.begin(), [](const auto& each) { return each.second; });
  return rows;
}

template <typename Item>
Document DescribeRow(const Item& item, const Fate& fate) {
  Document document{{"id", item.id},
                    {"namespace", item.pod_namespace},
                    {"pod", item.pod_name},
                    {"podUid", item.pod_uid},
                    {"attempt", item.attempt},
                    {"state", Name(item.state)},
                    {"createdAt", base::FormatTime(item.created_at)},
                    {"bytes", item.bytes},
                    {"removable", Removable(fate.reason)},
                    {"planned", fate.planned},
                    {"spared", fate.spared},
                    {"reason", Name(fate.reason)}};
  if (fate.doubt != Doubt::kNoDoubt) document["doubt"] = Name(fate.doubt);
  if constexpr (std::is_same_v<Item, cri::Container>) {
    document.update({{"sandboxId", item.sandbox_id}, {"name", item.name}, {"image", item.image}});
  }
  return document;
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

std::string_view ShortImage(std::string_view image, const Listing& listing) {
  constexpr std::string_view kDigest = "sha256:";
  if (listing.no_trunc) return image;
  if (image.starts_with(kDigest)) return ShortId(image.substr(kDigest.size()), listing);
  return image.substr(0, image.find('@'));
}

// The cells of a row that are not the item's own text.
struct Derived {
  std::string_view age;
  std::string_view state;
  std::string_view attempt;
  std::string_view size;
  std::string_view verdict;
  std::string_view why;
};

template <typename Item>
auto Headings() {
  if constexpr (std::is_same_v<Item, cri::Container>) {
    return std::to_array<std::string_view>({"CONTAINER", "IMAGE", "CREATED", "STATE", "NAME",
                                            "ATTEMPT", "POD ID", "POD", "NAMESPACE", "SIZE",
                                            "VERDICT", "REASON"});
  } else {
    return std::to_array<std::string_view>({"POD ID", "CREATED", "STATE", "NAME", "NAMESPACE",
                                            "ATTEMPT", "RUNTIME", "SIZE", "VERDICT", "REASON"});
  }
}

auto CellsOf(const cri::Container& item, const Derived& derived, const Listing& listing) {
  return std::to_array<std::string_view>(
      {ShortId(item.id, listing), ShortImage(item.image, listing), derived.age, derived.state,
       item.name, derived.attempt, ShortId(item.sandbox_id, listing), item.pod_name,
       item.pod_namespace, derived.size, derived.verdict, derived.why});
}

auto CellsOf(const cri::Sandbox& item, const Derived& derived, const Listing& listing) {
  return std::to_array<std::string_view>(
      {ShortId(item.id, listing), derived.age, derived.state, item.pod_name, item.pod_namespace,
       derived.attempt, item.runtime_handler.empty() ? "(default)" : item.runtime_handler.view(),
       derived.size, derived.verdict, derived.why});
}

// Calls `add(index, derived)` for each row, with no verdict in it yet.
template <typename Item, typename Add>
void ForEachRow(const std::vector<Item>& items, std::span<const Index> rows, base::Time now,
                const Add& add) {
  constexpr std::size_t kLookAhead = 8;
  using Second = std::chrono::sys_seconds;
  auto age = Remembering<Second>([&](Second then) { return base::HumanAge(then, now); });
  auto state = Remembering<decltype(Item::state)>([](auto each) { return Title(Name(each)); });
  auto size = Remembering<std::uint32_t>(base::HumanSize);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // The rows are sorted by age, and their records and strings are not.
    if (i + 2 * kLookAhead < rows.size()) {
      const Item& later = items[rows[i + 2 * kLookAhead]];
      __builtin_prefetch(&later.id);
      __builtin_prefetch(&later.pod_name);
      __builtin_prefetch(&later.state);
      const Item& soon = items[rows[i + kLookAhead]];
      for (const std::string_view text : {soon.id, soon.pod_name, soon.pod_namespace})
        __builtin_prefetch(text.data());
      if constexpr (std::is_same_v<Item, cri::Container>) {
        for (const std::string_view text : {soon.sandbox_id, soon.name, soon.image})
          __builtin_prefetch(text.data());
      }
    }
    const Item& item = items[rows[i]];
    const fmt::format_int attempt(item.attempt);
    add(rows[i], Derived{.age = age(std::chrono::floor<std::chrono::seconds>(item.created_at)),
                         .state = state(item.state),
                         .attempt = {attempt.data(), attempt.size()},
                         .size = size(item.bytes)});
  }
}

}  // namespace

absl::Status CheckNamePattern(std::string_view pattern) {
  const RE2 compiled(std::string(pattern), RE2::Quiet);
  if (compiled.ok()) return absl::OkStatus();
  return base::Invalid("'{}' is not a regular expression: {}", pattern, compiled.error());
}

Document DescribeItem(const Observation& observation, const Plan& plan, Step item) {
  const Fate fate(plan, item.list, item.item);
  return item.list == ListKind::kContainers
             ? DescribeRow(observation.runtime.containers.items[item.item], fate)
             : DescribeRow(observation.runtime.sandboxes.items[item.item], fate);
}

template <typename Item>
ItemList<Item>::ItemList(const cri::List<Item>& list, base::Time now, const Settings& settings)
    : list_(list),
      now_(now),
      settings_(settings),
      rows_(ChooseRows(list.items, settings.listing)),
      columns_(Headings<Item>().size()) {
  if (settings.listing.quiet || settings.output != Output::kTable) return;
  // No verdict is wider than its heading, and nothing follows the reason.
  columns_.Fit(Headings<Item>());
  ForEachRow(list.items, rows_, now, [&](Index i, const Derived& derived) {
    columns_.FitUnread(CellsOf(list.items[i], derived, settings.listing));
  });
}

template <typename Item>
void ItemList<Item>::Print(const Plan& plan) const {
  const std::vector<Item>& items = list_.items;
  const auto fate_of = [&](Index i) { return Fate(plan.forecast(), kListOf<Item>, i); };
  if (settings_.listing.quiet) {
    for (const Index i : rows_) Write(base::Printable(items[i].id) + "\n");
    return;
  }
  if (settings_.output != Output::kTable) {
    return report::Print(
        {{"complete", list_.complete}}, Name(kListOf<Item>), rows_.size(),
        [&](std::size_t row) { return DescribeRow(items[rows_[row]], fate_of(rows_[row])); },
        settings_.output);
  }
  std::string headings;
  columns_.Append(headings, Headings<Item>());
  Write(Paint(Style::kBold, headings) + '\n');
  constexpr std::size_t kBlock = 256;  // Rows.
  WriteBlocks((rows_.size() + kBlock - 1) / kBlock, [&](std::size_t block, std::string& text) {
    const auto rest = std::span(rows_).subspan(block * kBlock);
    ForEachRow(items, rest.first(std::min(kBlock, rest.size())), now_,
               [&](Index i, Derived derived) {
                 const Fate fate = fate_of(i);
                 derived.verdict = fate.verdict();
                 const std::string why = fate.why();
                 derived.why = why;
                 columns_.Append(text, CellsOf(items[i], derived, settings_.listing));
                 text += '\n';
               });
  });
}

template class ItemList<cri::Container>;
template class ItemList<cri::Sandbox>;

}  // namespace guard::report
