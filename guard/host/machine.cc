#include "guard/host/machine.h"

#include <sys/stat.h>

#include <ctime>
#include <thread>

#include "base/file.h"
#include "base/text.h"
#include "guard/host/kubelet_settings.h"

namespace guard {

Machine ThisMachine() {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const base::Time now = std::chrono::system_clock::now();
  // Without a boot id the API is never trusted.
  const std::string boot_id = base::ReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  return {.boot_id = std::string(base::Trim(boot_id)),
          .booted_at = now - std::chrono::seconds(uptime.tv_sec) - base::Duration(uptime.tv_nsec),
          .now = now,
          .streaming_gate = RunningKubelet().value_or(KubeletSettings()).streaming_gate,
          .cores = std::thread::hardware_concurrency()};
}

Presence LookFor(const std::string& path) {
  struct stat file {};
  if (lstat(path.c_str(), &file) == 0) return Presence::kPresent;
  return errno == ENOENT ? Presence::kAbsent : Presence::kUnknown;
}

}  // namespace guard
