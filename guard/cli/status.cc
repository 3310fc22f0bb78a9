#include "guard/cli/commands.h"
#include "guard/daemon/server.h"
#include "guard/host/report_store.h"
#include "guard/kube/https.h"
#include "guard/output/results.h"

namespace guard::cli {
namespace {

Result ShowDaemon(const Settings& settings, const output::Document& reports) {
  const std::string address = LocalAddress(settings.metrics_address);
  if (address.empty()) {
    return base::Invalid(
        "cannot ask the daemon, because metrics-address is none. Read its log instead: journalctl "
        "-u cri-guard");
  }
  const absl::StatusOr<std::string> answer =
      kube::GetLocal(fmt::format("http://{}/status", address), settings.timeout);
  if (absl::IsUnavailable(answer.status())) {
    return base::Invalid(
        "no daemon is running at {}. Start it with 'systemctl start cri-guard', or pass its "
        "--metrics-address. 'cri-guard inspect' needs no daemon.",
        address);
  }
  if (absl::IsDeadlineExceeded(answer.status()))
    return base::Invalid("the daemon at {} does not answer. See: systemctl status cri-guard",
                         address);
  output::Document status = output::ReadDocument(answer.value_or(""));
  status["reports"] = reports;
  const absl::Status shown =
      answer.ok() ? output::PrintDaemonStatus(status, settings.output) : answer.status();
  if (!shown.ok()) {
    return base::Invalid(
        "cannot get a status from {}: {}. It may be another program, or a daemon that was not "
        "restarted after an upgrade.",
        address, base::Message(shown));
  }
  const output::Document level = status.value("level", output::Document());
  if (level.is_null()) return Exit::kFailed;
  return level == "ok" && status.value("findings", output::Document()).empty() ? Exit::kWell
                                                                               : Exit::kFinding;
}

}  // namespace

// A rescue by hand leaves its report on a node with no daemon too.
Result ShowStatus(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const output::Document reports = LoadReports(settings.state_dir);
  Result result = ShowDaemon(settings, reports);
  if (settings.output == Output::kTable) {
    output::PrintReports(reports);
  } else if (!result.ok() && !reports.empty()) {
    output::Print({{"reports", reports}}, settings.output);
  }
  return result;
}

}  // namespace guard::cli
