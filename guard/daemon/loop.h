// The daemon's cycles under one set of settings. A reload starts a new loop.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "guard/core/trend.h"
#include "guard/cycle.h"
#include "guard/daemon/health.h"
#include "guard/daemon/socket_claim.h"
#include "guard/report/metrics.h"
#include "guard/wiring/station.h"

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

  // Until stopped. An error means that another daemon has taken the socket.
  absl::Status Run();

 private:
  // The parts that belong to one socket.
  struct Post {
    std::string socket;
    std::unique_ptr<Station> station{};
    std::unique_ptr<cri::Remover> remover{};
    std::unique_ptr<Executor> executor{};
    std::unique_ptr<Cycle> cycle{};
  };

  absl::Status Connect();
  void Arm();
  absl::StatusOr<CycleResult> RunCycle();
  void Publish(const Observation& observation, const Plan& plan);
  void Conclude(const absl::StatusOr<CycleResult>& result, base::Duration elapsed);
  void ReportApi(const ApiView& api, const std::string& doubt);
  void Beat();
  // Logs `trouble` when it differs from the last on that topic, and `recovery` when it has ended.
  void Note(std::string_view topic, const std::string& trouble, std::string_view recovery);

  Settings settings_;
  DaemonState& state_;
  std::stop_source stop_;
  std::unique_ptr<PodSource> pods_;
  Post post_;
  Trend trend_;
  std::uint64_t limit_bytes_ = 0;
  bool runtime_up_ = false;
  std::optional<Level> level_;
  std::map<std::string_view, std::string> troubles_;
};

}  // namespace guard
