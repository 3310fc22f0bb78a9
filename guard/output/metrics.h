// The daemon's metrics. A value that could not be measured is absent, never zero or stale.
#pragma once

#include <prometheus/metric_family.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/threads.h"
#include "guard/explain/findings.h"
#include "guard/plan/removal.h"

namespace guard::output {

// May be used from several threads. It only ever holds finished numbers, so that a scrape never
// waits for the runtime.
class Metrics {
 public:
  Metrics();

  void Configure(bool dry_run, bool count_terminated);
  void SetApiUp(std::optional<bool> up);
  void SetReloadSuccessful(bool successful);
  void Measured(const Plan& plan);
  void Diagnosed(std::span<const Finding> findings);
  void Planned(const Plan& forecast);
  void RuntimeUnreadable();

  void CountRemoval(const Removal& removal);
  void CountKubeletRestart();
  void CountStatusWritten();
  void CountError(std::string_view operation);

  // In Prometheus's text format.
  [[nodiscard]] std::string Render() const;

 private:
  using ByKindAndReason = std::map<std::pair<Kind, std::string_view>, std::uint64_t>;

  mutable base::Mutex mutex_;
  bool dry_run_ ABSL_GUARDED_BY(mutex_) = false;
  bool reload_successful_ ABSL_GUARDED_BY(mutex_) = true;
  bool count_terminated_ ABSL_GUARDED_BY(mutex_) = true;
  std::optional<bool> runtime_up_ ABSL_GUARDED_BY(mutex_);
  std::optional<bool> api_up_ ABSL_GUARDED_BY(mutex_);
  std::optional<base::Time> last_success_ ABSL_GUARDED_BY(mutex_);
  std::vector<prometheus::MetricFamily> measured_ ABSL_GUARDED_BY(mutex_);
  std::vector<prometheus::MetricFamily> diagnosed_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t kubelet_restarts_ ABSL_GUARDED_BY(mutex_) = 0;
  std::uint64_t statuses_written_ ABSL_GUARDED_BY(mutex_) = 0;
  ByKindAndReason planned_ ABSL_GUARDED_BY(mutex_);
  ByKindAndReason removed_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string_view, std::uint64_t> errors_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace guard::output
