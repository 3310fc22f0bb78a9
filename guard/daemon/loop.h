// The daemon's cycles under one set of settings. A reload starts a new loop.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "guard/core/trend.h"
#include "guard/cycle.h"
#include "guard/daemon/health.h"
#include "guard/daemon/narrator.h"
#include "guard/daemon/socket_claim.h"
#include "guard/wiring/armoury.h"

namespace guard {

// What outlives a reload.
struct DaemonState {
  report::Metrics metrics;
  Health health;
  SocketClaim claim;
};

class Loop {
 public:
  Loop(Settings settings, std::shared_ptr<kube::Client> api, DaemonState& state,
       std::stop_source stop);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { stop_.request_stop(); }

  // Until stopped, and then returns the node that carries our condition, if any. An error means
  // that another daemon has taken the socket.
  absl::StatusOr<std::string> Run();

 private:
  absl::Status Connect();
  absl::StatusOr<CycleResult> RunCycle();
  // Returns when the next cycle is due.
  base::Steady::time_point Conclude(absl::StatusOr<CycleResult> result, base::Duration elapsed);
  void Beat();

  Settings settings_;
  DaemonState& state_;
  std::stop_source stop_;
  std::shared_ptr<kube::Client> api_;
  std::unique_ptr<PodSource> pods_;
  Narrator narrator_;
  Trend trend_;
  bool runtime_up_ = false;

  // These belong to one socket.
  std::string socket_;
  std::optional<Station> station_;
  std::optional<Armoury> armoury_;
  std::optional<Cycle> cycle_;
};

}  // namespace guard
