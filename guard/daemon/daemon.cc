#include "guard/daemon/daemon.h"

#include <systemd/sd-daemon.h>

#include <csignal>
#include <future>

#include "cri/endpoint.h"
#include "guard/daemon/loop.h"
#include "guard/daemon/server.h"

namespace guard {
namespace {

using base::Log;
using base::Severity;

class Daemon {
 public:
  Daemon() = default;
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { StopLoop(); }

  // Whatever can fail is tried before anything that is running is given up.
  absl::Status Apply(const Settings& settings) {
    const std::stop_source stop;
    ASSIGN_OR_RETURN(auto api, ConnectApi(settings, stop.get_token()));
    const absl::StatusOr<std::string> socket = cri::DiscoverSocket(settings.runtime_endpoint);
    if (!socket.ok() && !absl::IsUnavailable(socket.status())) return socket.status();
    if (socket.ok()) RETURN_IF_ERROR(state_.claim.Renew(*socket));
    RETURN_IF_ERROR(Listen(settings.metrics_address));

    StopLoop();
    stop_ = stop;
    base::SetLogFormat(settings.log_format);
    Log(Severity::kInfo, loop_.valid() ? "reloaded" : "started",
        {{"version", CRI_GUARD_VERSION}, {"dry_run", settings.dry_run ? "true" : "false"}});
    loop_ = std::async(std::launch::async, [this, settings, api = std::move(api), stop] {
      return Loop(settings, api, state_, stop).Run();
    });
    return absl::OkStatus();
  }

  absl::Status Serve(const sigset_t& signals,
                     const std::function<absl::StatusOr<Settings>()>& reload) {
    sd_notify(0, "READY=1");
    const timespec tick{.tv_sec = 1, .tv_nsec = 0};
    while (loop_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      if (state_.health.alive()) sd_notify(0, "WATCHDOG=1");
      const int signal = sigtimedwait(&signals, nullptr, &tick);
      if (signal == SIGHUP) Reload(reload());
      if (signal == SIGTERM || signal == SIGINT) {
        sd_notify(0, "STOPPING=1");
        Log(Severity::kInfo, "stopping");
        return absl::OkStatus();
      }
    }
    return loop_.get();
  }

 private:
  void Reload(const absl::StatusOr<Settings>& settings) {
    sd_notify(0, "RELOADING=1");
    if (const absl::Status status = settings.ok() ? Apply(*settings) : settings.status();
        !status.ok()) {
      state_.metrics.CountError("reload");
      Log(Severity::kError, "keeping the old settings: " + base::Message(status));
    }
    sd_notify(0, "READY=1");
  }

  absl::Status Listen(const std::string& address) {
    if (address == address_) return absl::OkStatus();
    const auto start = [&](const std::string& where) {
      return Server::Start(
          where, [this] { return state_.metrics.Render(); }, state_.health);
    };
    // The new address may overlap the old, as 0.0.0.0 does 127.0.0.1.
    server_.reset();
    absl::StatusOr<std::unique_ptr<Server>> server = start(address);
    absl::Status status = server.status();
    if (status.ok()) {
      address_ = address;
    } else {
      server = start(address_);
    }
    if (server.ok()) server_ = *std::move(server);
    return status;
  }

  void StopLoop() {
    stop_.request_stop();
    if (loop_.valid()) loop_.wait();
  }

  DaemonState state_;
  std::string address_;
  std::unique_ptr<Server> server_;
  std::stop_source stop_;
  std::future<absl::Status> loop_;
};

}  // namespace

absl::Status RunDaemon(const Settings& settings,
                       const std::function<absl::StatusOr<Settings>()>& reload) {
  // Blocked before the first thread starts, so that every thread inherits the mask.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  Daemon daemon;
  RETURN_IF_ERROR(daemon.Apply(settings));
  return daemon.Serve(signals, reload);
}

}  // namespace guard
