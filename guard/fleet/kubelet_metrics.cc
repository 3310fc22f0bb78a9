#include "guard/fleet/kubelet_metrics.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

namespace guard::fleet {

absl::StatusOr<KubeletMetrics> ReadKubeletMetrics(kube::Client& client, const std::string& node) {
  constexpr std::size_t kMostBytes = std::size_t{8} << 20;
  // Beyond any count, and any time in seconds that nanoseconds can hold.
  constexpr double kMostValue = 9e9;
  ASSIGN_OR_RETURN(
      const auto response,
      client.Open({.path = fmt::format("/api/v1/nodes/{}/proxy/metrics", kube::UrlEscape(node))},
                  kube::kProxyRight));
  const std::string text = response->Read(kMostBytes);
  if (text.size() == kMostBytes) return absl::OutOfRangeError("the answer is too long");
  RETURN_IF_ERROR(response->status());
  KubeletMetrics metrics;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    double number = 0;
    if (!absl::StartsWith(line, "kubelet_") ||
        !absl::SimpleAtod(line.substr(line.rfind(' ') + 1), &number) ||
        !(number > 0 && number < kMostValue)) {
      continue;
    }
    const auto value = static_cast<std::uint64_t>(number);
    const absl::string_view name = line.substr(0, line.find_first_of("{ "));
    // The kubelet never resets the count of a state that no container is in any longer, and
    // containers only pass through the other two.
    if (name == "kubelet_running_containers") {
      if (absl::StrContains(line, R"("running")")) metrics.running = value;
      if (absl::StrContains(line, R"("exited")")) metrics.exited = value;
    }
    if (name == "kubelet_running_pods") metrics.ready_sandboxes = value;
    if (name == "kubelet_pleg_last_seen_seconds")
      metrics.listed_at = base::Time(std::chrono::seconds(value));
    if (name == "kubelet_runtime_operations_errors_total" &&
        (absl::StrContains(line, R"("list_containers")") ||
         absl::StrContains(line, R"("list_podsandbox")"))) {
      metrics.list_errors += value;
    }
  }
  return metrics;
}

}  // namespace guard::fleet
