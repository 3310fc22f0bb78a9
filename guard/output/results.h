// What the node commands print: a table for people, or a document for programs.
#pragma once

#include "guard/engine/summary.h"
#include "guard/explain/advice.h"
#include "guard/output/document.h"

namespace guard::output {

// `inspect`: the node at a glance.
void PrintSummary(const Plan& plan, const Settings& settings);

// `inspect ID`: one item's size by field, and the rule that decides whether it stays. `entries` are
// its labels and annotations.
void PrintItem(const cri::Snapshot& runtime, const Plan& forecast, Step item,
               std::vector<cri::HeavyEntry> entries, const Settings& settings);

// `inspect terminated`: the pods over the threshold, which the plan must have counted, in the order
// that they would go. Then their part of the summary.
void PrintSurplus(const Plan& plan, const Settings& settings);
void PrintTerminatedSummary(const Terminated& terminated);
Document Describe(const Terminated& terminated);

// `prune`: what went, and how the node stands now. `report` is the path of its report, or empty.
void PrintPrune(const CycleSummary& summary, std::span<const Advice> advice,
                const std::string& report, const Settings& settings);

// `status`: what a daemon has answered.
absl::Status PrintDaemonStatus(const Document& status, Output output);
// Whether a stored report has what PrintReports shows.
bool IsReport(const Document& report);
// Those of `status`, newest first. Each has its path in `file`.
void PrintReports(const Document& reports);

void PrintAdvice(std::span<const Advice> advice, const Settings& settings);
Document Describe(std::span<const Advice> advice, const Settings& settings);

}  // namespace guard::output
