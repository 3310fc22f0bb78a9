#include "guard/output/causes.h"

#include <algorithm>

#include "base/text.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

std::uint64_t PercentOf(const Cause& cause, const Sizes& whole) {
  const std::uint64_t all = std::max(whole[cause.list], cause.bytes);
  return (100 * cause.bytes + all / 2) / all;
}

std::string_view ListOf(const Cause& cause) {
  return cause.list == ListKind::kContainers ? "the container list" : "the sandbox list";
}

std::string Aside(const Cause& cause) {
  return cause.field.empty() ? "" : fmt::format(" ({})", HeaviestField(cause));
}

}  // namespace

std::string WorkloadName(const Cause& cause) {
  return fmt::format("{} {}/{}", cause.owner_kind.empty() ? "pods" : cause.owner_kind,
                     cause.pod_namespace, cause.pattern.empty() ? cause.owner_name : cause.pattern);
}

std::string HeaviestField(const Cause& cause) {
  if (cause.field.empty()) return "";
  return fmt::format("{}, {} a pod", cause.field, base::HumanSize(cause.field_bytes));
}

std::string Sentence(const Cause& cause) {
  return base::Printable(fmt::format("{} with {} of {}{}", WorkloadName(cause),
                                     base::HumanSize(cause.bytes), ListOf(cause), Aside(cause)));
}

std::string Blame(const Cause& cause, const Sizes& whole) {
  return fmt::format("{} {} {}% of {}, in {}{}.", WorkloadName(cause),
                     cause.owner_kind.empty() ? "hold" : "holds", PercentOf(cause, whole),
                     ListOf(cause), base::Count(cause.pods, "pod"), Aside(cause));
}

Document Describe(std::span<const Cause> causes, const Sizes& whole) {
  Document list = Document::array();
  for (const Cause& cause : causes) {
    list.push_back({{"namespace", cause.pod_namespace},
                    {"ownerKind", TextOrNull(cause.owner_kind)},
                    {"ownerName", cause.owner_name},
                    {"byPrefix", !cause.pattern.empty()},
                    {"list", Name(cause.list)},
                    {"bytes", cause.bytes},
                    {"percent", PercentOf(cause, whole)},
                    {"recentBytes", cause.recent_bytes},
                    {"pods", cause.pods},
                    {"items", cause.items},
                    {"heaviestField", TextOrNull(cause.field)},
                    {"heaviestFieldBytes", cause.field_bytes},
                    {"remedy", TextOrNull(Remedy(cause))}});
  }
  return list;
}

void PrintCauses(std::span<const Cause> causes, const Sizes& whole, bool with_remedies) {
  if (causes.empty()) return;
  Table table{"HEAVIEST WORKLOADS", "LIST",          "SIZE", "SHARE", "PODS",
              "LAST 10 MIN",        "HEAVIEST FIELD"};
  for (const Cause& cause : causes) {
    table.Add({WorkloadName(cause), Name(cause.list), base::HumanSize(cause.bytes),
               fmt::format("{}%", PercentOf(cause, whole)), std::to_string(cause.pods),
               cause.recent_bytes == 0 ? "" : "+" + base::HumanSize(cause.recent_bytes),
               HeaviestField(cause)});
  }
  Write("\n");
  table.Print();
  std::vector<std::string> told;
  for (const Cause& cause : causes) {
    const std::string remedy = Remedy(cause);
    const std::string line = fmt::format("{}: {}", WorkloadName(cause), remedy);
    // A tenth of the heaviest is not what fills the node.
    if (!with_remedies || remedy.empty() || cause.bytes < causes.front().bytes / 10 ||
        std::ranges::count(told, line) > 0) {
      continue;
    }
    if (told.empty()) Write("\nTell their owners:\n");
    Write(Wrap(told.emplace_back(line), "  "));
  }
}

}  // namespace guard::output
