#include "guard/host/kubelet.h"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <systemd/sd-login.h>
#include <wordexp.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/file.h"
#include "base/late_library.h"
#include "base/process.h"
#include "base/text.h"
#include "guard/host/kubelet_process.h"

namespace guard {
namespace {

LATE_FUNCTION(base::kSystemd, sd_pid_get_unit);

using namespace std::chrono_literals;

// systemd gives a unit 90 seconds to stop.
constexpr base::Duration kLongestCommand = 2min;
constexpr base::Duration kLongestStart = 20s;
// One that cannot start is a new process too, for a moment.
constexpr base::Duration kShortestLife = 1s;

// A kubelet that was started by hand sits in the unit of sshd or of a container runtime, and
// restarting that would stop far more than the kubelet.
absl::StatusOr<std::string> UnitOf(pid_t pid, const std::stop_token& stop) {
  char* name = nullptr;
  const std::string unit = sd_pid_get_unit(pid, &name) >= 0 ? name : "";
  std::free(name);
  if (unit.ends_with(".service")) {
    // These start the kubelet as a child, or from a script.
    for (const char* word : {"kubelet", "kubelite", "k3s", "rke2", "k0s"}) {
      if (absl::StrContains(unit, word)) return unit;
    }
    ASSIGN_OR_RETURN(const std::string main, base::Capture({"systemctl", "show", "--value",
                                                            "--property=MainPID", "--", unit},
                                                           {}, 10s, stop));
    if (base::Trim(main) == std::to_string(pid)) return unit;
  }
  return base::Error(
      absl::StatusCode::kFailedPrecondition,
      "its process ({}) has no systemd service of its own. Pass --kubelet-restart-command.", pid);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitCommand(std::string_view command) {
  wordexp_t words{};
  // wordexp would expand the first of these characters, and refuses the other ones of a shell.
  if (command.find_first_of("$`~*?[") != std::string_view::npos ||
      wordexp(std::string(command).c_str(), &words, WRDE_NOCMD) != 0) {
    return base::Invalid(
        "'{}' is not a plain command. It is run without a shell, so put anything more into a "
        "script",
        command);
  }
  std::vector<std::string> split(words.we_wordv, words.we_wordv + words.we_wordc);
  wordfree(&words);
  if (split.empty()) return base::Invalid("the command is empty");
  return split;
}

absl::Status HostKubelet::Restart() {
  const std::set<Process> before = FindKubelets();
  if (before.empty()) {
    return absl::FailedPreconditionError(
        "no kubelet process is running here. Start the kubelet, and run cri-guard on the node "
        "itself: from inside a pod it cannot see or restart the kubelet.");
  }
  if (before.size() > 1) {
    return base::Error(
        absl::StatusCode::kFailedPrecondition,
        "{} kubelet processes are running here, and only one should. See: pgrep -a kubelet",
        before.size());
  }
  std::vector<std::string> command;
  if (command_.empty()) {
    ASSIGN_OR_RETURN(const std::string unit, UnitOf(before.begin()->pid, stop_));
    command = {"systemctl", "--no-ask-password", "restart", "--", unit};
  } else {
    ASSIGN_OR_RETURN(command, SplitCommand(command_));
  }
  RETURN_IF_ERROR(base::Capture(command, {}, kLongestCommand, stop_).status());

  base::Clock clock;
  const base::Moment deadline = clock.Now() + kLongestStart;
  std::set<Process> now;
  for (base::Moment since; clock.Now() < deadline && clock.Sleep(100ms, stop_);) {
    if (const std::set<Process> found = FindKubelets(); std::exchange(now, found) != found)
      since = clock.Now();
    if (now.size() == 1 && now != before && clock.Now() - since >= kShortestLife)
      return absl::OkStatus();
  }
  return base::Error(
      absl::StatusCode::kFailedPrecondition,
      "'{}' succeeded, but {}. See: systemctl status kubelet", fmt::join(command, " "),
      now.contains(*before.begin())
          ? fmt::format("the kubelet is still the same process ({})", before.begin()->pid)
          : "no new kubelet process keeps running");
}

}  // namespace guard
