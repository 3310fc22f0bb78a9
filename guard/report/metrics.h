// The daemon's metrics. A value that could not be measured is absent, never zero or stale.
#pragma once

#include <prometheus/metric_family.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "guard/core/outcome.h"

namespace guard::report {

// May be used from several threads. It only ever holds finished numbers, so that a scrape never
// waits for the runtime.
class Metrics {
 public:
  Metrics();

  void Configure(bool dry_run, bool count_terminated);
  void SetApiUp(std::optional<bool> up);
  void Measured(const Observation& observation, const Plan& plan);
  void Planned(const Observation& observation, const Plan& plan);
  void RuntimeUnreadable();

  void CountRemoval(const Removal& removal);
  void CountError(std::string_view operation);

  // In Prometheus's text format.
  [[nodiscard]] std::string Render() const;

 private:
  using ByKindAndReason = std::map<std::pair<Kind, std::string_view>, std::uint64_t>;

  mutable std::mutex mutex_;
  bool dry_run_ = false;
  bool count_terminated_ = true;
  std::optional<bool> runtime_up_;
  std::optional<bool> api_up_;
  std::optional<base::Time> last_success_;
  std::vector<prometheus::MetricFamily> measured_;
  ByKindAndReason planned_;
  ByKindAndReason removed_;
  std::map<std::string_view, std::uint64_t> errors_;
};

}  // namespace guard::report
