// The record of one rescue or prune. It is stored, so docs/reports.md fixes its format.
#pragma once

#include <map>

#include "guard/engine/summary.h"
#include "guard/explain/tally.h"
#include "guard/output/document.h"

namespace guard::output {

inline constexpr int kReportFormat = 1;

class RescueReport {
 public:
  // From the node as it was before anything went. `by` is the command.
  RescueReport(const Plan& plan, std::string_view by, std::string node);

  // A daemon's rescue can take several cycles.
  void Add(const CycleSummary& summary, base::Time now);

  // It began with a list over the limit.
  [[nodiscard]] bool rescue() const { return rescue_; }
  // As a sentence; empty if there is none.
  [[nodiscard]] const std::string& top_cause() const { return top_cause_; }
  // Of a bounded size, however much went and whatever its names are.
  [[nodiscard]] Document Describe() const;

 private:
  bool rescue_;
  std::string top_cause_;
  Document head_;
  Tally total_;
  std::map<std::tuple<std::string, Kind, std::string_view>, Tally> groups_;
  Document pods_ = Document::array();
  int kubelet_restarts_ = 0;
  std::size_t reported_ = 0;
  std::size_t errors_ = 0;
};

}  // namespace guard::output
