#include "guard/collector.h"

#include <algorithm>

#include "base/threads.h"

namespace guard {
namespace {

using std::chrono::seconds;

// One refusal may be that pod's, from a webhook say. This many in a row are ours.
constexpr int kMostFailures = 5;
constexpr int kMostThrottles = 7;
constexpr seconds kLongestBackoff{30};

}  // namespace

void Collector::Delete(const Means& means, std::span<const ApiPod> pods, std::uint32_t per_second,
                       base::Steady::time_point deadline) {
  int failures = 0;
  int throttles = 0;
  for (std::size_t done = 0; done < pods.size() && failures < kMostFailures;) {
    const auto start = std::max(next_, base::Steady::now());
    if (start > deadline || !base::Sleep(start - base::Steady::now(), means.stop)) return;
    next_ = start + base::Duration(seconds(1)) / per_second;
    const absl::Status status = means.pods->Delete(pods[done]);
    if (means.stop.stop_requested() && !status.ok()) return;
    if (absl::IsResourceExhausted(status)) {
      backoff_ = std::clamp<base::Duration>(2 * backoff_, seconds(1), kLongestBackoff);
      next_ = base::Steady::now() + std::max(backoff_, means.pods->Wait(status));
      if (++throttles < kMostThrottles) continue;
      return means.journal.Failed("delete", DeletionOf(pods[done]), base::Message(status));
    }
    backoff_ = {};
    throttles = 0;
    // The pod that was meant has gone, whether or not another has taken its name.
    const bool gone = absl::IsNotFound(status) || absl::IsAborted(status);
    failures = status.ok() || gone ? 0 : failures + 1;
    if (status.ok()) means.journal.Removed(DeletionOf(pods[done]));
    if (failures > 0) means.journal.Failed("delete", DeletionOf(pods[done]), base::Message(status));
    means.journal.Progress(++done, pods.size());
  }
  if (failures >= kMostFailures) next_ = base::Steady::now() + kLongestBackoff;
}

}  // namespace guard
