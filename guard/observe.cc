#include "guard/observe.h"

#include <algorithm>
#include <ctime>

#include "base/file.h"
#include "base/text.h"

namespace guard {

Machine ThisMachine() {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const base::Time now = std::chrono::system_clock::now();
  // Without a boot id the API's word never counts.
  const std::string boot_id = base::ReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  return {.boot_id = std::string(base::Trim(boot_id)),
          .booted_at = now - std::chrono::seconds(uptime.tv_sec) - base::Duration(uptime.tv_nsec),
          .now = now};
}

absl::StatusOr<Observation> Observer::Observe() {
  Observation observation;
  ASSIGN_OR_RETURN(observation.runtime, reader_.Read());
  observation.api = pods_.Current();
  observation.api.gone = gone_;
  observation.machine = options_.machine();
  observation.limit_bytes =
      std::min(options_.message_limit, reader_.runtime_limit().value_or(UINT64_MAX));
  return observation;
}

void Observer::Refresh(Observation& observation) {
  observation.api = pods_.Refresh();
  observation.api.gone = gone_;
}

void Observer::NoteGone(const Facts& facts) {
  const auto gone = std::make_shared<TextSet<std::string>>();
  for (const Pod& pod : facts.pods) {
    if (pod.from_api && pod.api == nullptr) gone->emplace(pod.uid);
  }
  gone_ = gone;
}

void Observer::Forget(std::span<const Removal> removed) {
  std::unordered_set<std::string_view> ids;
  for (const Removal& removal : removed) ids.insert(removal.id);
  reader_.Forget(ids);
}

}  // namespace guard
