#include "guard/cli/commands.h"
#include "guard/cli/config.h"
#include "guard/daemon/daemon.h"

namespace guard::cli {

Result Run(const Invocation& invocation) {
  return RunDaemon(invocation.settings, [&] { return LoadSettings(kRun, invocation.flags); });
}

}  // namespace guard::cli
