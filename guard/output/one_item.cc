#include <algorithm>

#include "base/text.h"
#include "guard/explain/causes.h"
#include "guard/explain/doubts.h"
#include "guard/output/item_lists.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

std::string_view RuleOf(Reason reason) {
  switch (reason) {
    case Reason::kSuperseded:
      return "A newer one of the same pod and name has taken its place.";
    case Reason::kGone:
      return "Its pod has stopped and is deleted, and the kubelet will not run its work again.";
    case Reason::kFinished:
      return "Its pod has stopped and has finished, and the kubelet will not start it again.";
    case Reason::kAssumedFinished:
      return "Its pod has stopped, and --assume-finished says that the pod has finished.";
    case Reason::kUnstarted:
      return "Its pod never started a container, and the kubelet will create the sandbox again.";
    case Reason::kLive:
      return "It runs, or its pod may still need it.";
    case Reason::kLatestExit:
      return "It is the kubelet's record of a container's last run. Without it, that container "
             "could run again.";
    case Reason::kUnreported:
      return "Its pod has exited, but the kubelet has not yet told the API server.";
    case Reason::kUnverified:
    case Reason::kUnconfirmed:
      return "Its pod has stopped, but the API server has not confirmed that the pod has finished.";
    case Reason::kOrphaned:
      return "It holds a container of another pod, which the kubelet may still start again.";
    case Reason::kUnknownState:
      return "The runtime does not know whether a container of its pod still runs.";
    default:
      return "The kubelet did not create it, or did not create a container in it.";
  }
}

std::string_view WhatAPruneDoes(const Document& item) {
  if (item["planned"] == true) return "A prune would remove it now.";
  if (item["spared"] == true)
    return "It is safe to remove, but it is spared for now, unless a list reaches "
           "--critical-threshold.";
  return item["removable"] == true
             ? "It is safe to remove, but a prune does not need to remove it now."
             : "It is kept.";
}

// The heaviest first, and last what belongs to no label or annotation.
Document FieldsOf(std::vector<cri::HeavyEntry> entries, ListKind list, std::uint64_t rest) {
  std::ranges::sort(entries, [](const cri::HeavyEntry& a, const cri::HeavyEntry& b) {
    return a.bytes != b.bytes ? a.bytes > b.bytes : a.key < b.key;
  });
  Document fields = Document::array();
  for (const cri::HeavyEntry& entry : entries) {
    fields.push_back({{"name", FieldName(entry, list)}, {"bytes", entry.bytes}});
    rest -= std::min<std::uint64_t>(rest, entry.bytes);
  }
  fields.push_back({{"name", "ids, names, image and times"}, {"bytes", rest}});
  return fields;
}

}  // namespace

void PrintItem(const cri::Snapshot& runtime, const Plan& forecast, Step item,
               std::vector<cri::HeavyEntry> entries, const Settings& settings) {
  constexpr std::size_t kFieldsShown = 20;
  const bool container = item.list == ListKind::kContainers;
  Document document = DescribeItem(runtime, forecast, item);
  document["kind"] = container ? "container" : "sandbox";
  const Doubt doubt = DoubtOf(forecast, item);
  document["rule"] =
      doubt == Doubt::kNoDoubt
          ? std::string(RuleOf(forecast.verdicts[item.list][item.item].reason))
          : Explain(doubt, forecast.seen, LevelOf(SizesOf(forecast.after), forecast.marks));
  document["fields"] = FieldsOf(std::move(entries), item.list, document["bytes"]);
  if (settings.output != Output::kTable) return Print(document, settings.output);

  const auto text = [&](const char* key) { return base::Printable(document.value(key, "")); };
  Write(fmt::format("{:<11}{}\n", container ? "Container:" : "Sandbox:", text("id")));
  Write(fmt::format("Pod:       {}/{}{}\n", text("namespace"), text("pod"),
                    container ? ", container " + text("name") : ""));
  Write(fmt::format("State:     {}, attempt {}, created {}\n", text("state"),
                    document["attempt"].dump(), text("createdAt")));
  Write(fmt::format("Verdict:   {}. {} {}\n", text("reason"), text("rule"),
                    WhatAPruneDoes(document)));
  Write(fmt::format("Size:      {}\n\n", base::HumanSize(document["bytes"])));
  const Document& fields = document["fields"];
  Table table{"FIELD", "SIZE"};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i < kFieldsShown || i + 1 == fields.size()) {
      table.Add({fields[i].value("name", ""), base::HumanSize(fields[i]["bytes"])});
    } else if (i == kFieldsShown) {
      table.Add({fmt::format("{} more; -o json lists all", fields.size() - 1 - i), ""});
    }
  }
  table.Print();
}

}  // namespace guard::output
