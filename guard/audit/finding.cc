#include "guard/audit/finding.h"

#include <ranges>
#include <set>

#include "base/text.h"

namespace guard::audit {
namespace {

// As Go reads a 32-bit flag: 010 is 8, 0x10 is 16, and 1_000 is 1000.
std::optional<std::int64_t> ParseGoInteger(std::string text) {
  if (!Is(text, R"((?i)[-+]?(0x(_?[\da-f])+|0o?(_?[0-7])+|0b(_?[01])+|0|[1-9](_?\d)*))")) return {};
  std::erase_if(text, [](char c) { return c == '_' || c == 'o' || c == 'O'; });
  const int radix = RE2::Replace(&text, Pattern("^([-+]?)0[bB]"), R"(\1)") ? 2 : 0;
  const std::int64_t value = std::strtoll(text.c_str(), nullptr, radix);
  return std::in_range<std::int32_t>(value) ? std::optional(value) : std::nullopt;
}

std::vector<Argument> NotReplaced(const Subject& subject) {
  std::vector<Argument> kept;
  std::set<std::string_view> replaced;
  for (const Argument& each : subject.arguments | std::views::reverse) {
    if (each.setting == Setting::kReplace) replaced.insert(each.value.list);
    if (!replaced.contains(each.value.list)) kept.push_back(each);
  }
  return {kept.rbegin(), kept.rend()};
}

// The argument that turns the collector off, if any. Repeated flags add up; the first entry that
// names the collector decides, and otherwise it runs only if the list has "*".
const Argument* CollectorSwitch(const std::vector<Argument>& arguments) {
  const Argument* last = nullptr;
  bool star = false;
  for (const Argument& argument : arguments) {
    if (argument.setting != Setting::kControllers) continue;
    last = &argument;
    std::string list = "," + argument.value.text + ",";
    std::erase(list, '"');
    const RE2& entry = Pattern(",(-?)(?:podgc|pod-garbage-collector-controller),");
    if (std::string off; RE2::PartialMatch(list, entry, &off)) return off.empty() ? nullptr : last;
    star = star || Holds(list, R"(,\*,)");
  }
  return star ? nullptr : last;
}

void Conclude(Finding& finding, const Subject& subject, std::optional<std::uint64_t> max) {
  std::string value = fmt::format("the threshold is {}", finding.effective);
  if (subject.unread_line > 0) {
    value = fmt::format("the flag on line {} is not on this command line, so {}",
                        subject.unread_line, value);
  } else if (!finding.configured) {
    value = fmt::format("the threshold is not set, so it is {}", finding.effective);
  }
  if (!finding.collector_on) {
    finding.reason = "--controllers turns the pod garbage collector off";
  } else if (finding.effective <= 0) {
    finding.reason = value + ", which turns pod garbage collection off";
  } else if (finding.effective >= kUpstreamDefault) {
    finding.reason = value + ", and a node's lists can overflow with far fewer pods";
  } else if (max && std::cmp_greater(finding.effective, *max)) {
    finding.reason = fmt::format("{}, which is above --max {}", value, *max);
  } else {
    finding.reason = value;
    finding.pass = true;
  }
  if (!finding.configured && !subject.form.caveat.empty())
    finding.reason += fmt::format(" ({})", subject.form.caveat);
}

}  // namespace

absl::StatusOr<Finding> Judge(const Subject& subject, std::optional<std::uint64_t> max) {
  RETURN_IF_ERROR(subject.obstacle);
  Finding finding{subject.source, subject.line, subject.form.name, subject.form.remedy};
  const std::vector<Argument> arguments = NotReplaced(subject);
  const Word* decisive = nullptr;
  const Word* disabling = nullptr;
  for (const auto& [setting, value, name_line] : arguments) {
    if (setting == Setting::kEnabled || setting == Setting::kDisabled) {
      const bool enabled = setting == Setting::kEnabled;
      disabling = base::ParseBool(value.text).value_or(enabled) == enabled ? nullptr : &value;
    }
    if (setting == Setting::kDrop && std::exchange(finding.configured, {}))
      decisive = subject.whole() ? &value : nullptr;
    if (setting != Setting::kThreshold) continue;
    decisive = &value;
    finding.configured = ParseGoInteger(value.text);
    if (!finding.configured) {
      return base::Invalid("{}:{}: {} is '{}', which is not a 32-bit integer", value.source,
                           value.line, kThresholdFlag, value.text.substr(0, 100));
    }
  }
  if (disabling != nullptr)
    return CannotTell(disabling->source, disabling->line,
                      "the controller manager is disabled here, so no threshold applies");
  finding.effective = finding.configured.value_or(subject.form.preset.value_or(kUpstreamDefault));
  if (const Argument* off = CollectorSwitch(arguments)) {
    finding.collector_on = false;
    decisive = &off->value;
  }
  if (decisive != nullptr) {
    finding.source = decisive->source;
    finding.line = decisive->line;
  } else if (!subject.whole()) {
    constexpr auto kWhy = "this is only a part of a configuration, and does not set the threshold";
    return absl::NotFoundError(
        fmt::format("{}:{}: no verdict: {}", subject.source, subject.line, kWhy));
  } else if (!subject.form.preset) {
    return CannotTell(subject.source, subject.line,
                      "the default depends on whether this is k3s or RKE2; pass --distribution");
  }
  Conclude(finding, subject, max);
  return finding;
}

std::string Remedy(const Finding& finding, std::int64_t value) {
  // A pod read from the API or a pipe has no file here; the default is kubeadm's.
  const bool in_file = finding.form == "static-pod" && finding.source != "-";
  const std::string file = in_file ? " " + base::Printable(base::ShellWord(finding.source)) : "";
  const std::string remedy = fmt::format(fmt::runtime(finding.remedy), value, file);
  if (finding.collector_on) return remedy;
  return "# Put pod-garbage-collector-controller first in --controllers.\n" + remedy;
}

}  // namespace guard::audit
