#include "guard/kube/measurement_text.h"

#include <absl/strings/str_split.h>

#include <map>

#include "base/text.h"

namespace guard::kube {

std::string FormatMeasurement(const Measurement& measurement) {
  const auto& [bytes, limit, dead_items, budget, threshold] = measurement;
  return fmt::format("[containers={} sandboxes={} limit={} dead={}{}{}]", bytes.containers,
                     bytes.sandboxes, limit, dead_items,
                     budget ? fmt::format(" budget={}", *budget) : "",
                     threshold ? fmt::format(" terminated-threshold={}", *threshold) : "");
}

std::optional<Measurement> MeasurementIn(std::string_view message) {
  // Beyond any list, and far from overflowing a sum.
  constexpr std::int64_t kMost = std::int64_t{1} << 40;
  const std::size_t open = message.rfind('[');
  if (open == std::string_view::npos || !message.ends_with(']')) return std::nullopt;
  const std::string text(message.substr(open + 1, message.size() - open - 2));
  std::map<std::string, std::optional<std::uint64_t>> values;
  for (const absl::string_view each : absl::StrSplit(text, ' ')) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(each, '=');
    const std::int64_t value = base::ParseInteger(pair.second).value_or(-1);
    if (value >= 0 && value < kMost) values[pair.first] = value;
  }
  const auto containers = values["containers"];
  const auto sandboxes = values["sandboxes"];
  const std::uint64_t limit = values["limit"].value_or(0);
  if (!containers || !sandboxes || limit == 0) return std::nullopt;
  return Measurement{{*containers, *sandboxes},
                     limit,
                     values["dead"].value_or(0),
                     values["budget"],
                     values["terminated-threshold"]};
}

}  // namespace guard::kube
