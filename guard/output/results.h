// What the node commands print: a table for people, or a document for programs.
#pragma once

#include "guard/engine/summary.h"
#include "guard/explain/blindness.h"
#include "guard/explain/findings.h"
#include "guard/explain/storms.h"
#include "guard/output/document.h"

namespace guard::output {

// `inspect`: what is wrong, who caused it and what ends it, on one screen. With -o wide, the tables
// behind that follow.
void PrintSummary(const Plan& plan, std::span<const Finding> findings, const Settings& settings);

// `inspect ID`: one item's size by field, and the rule that decides whether it stays. `entries` are
// its labels and annotations.
void PrintItem(const cri::Snapshot& runtime, const Plan& forecast, Step item,
               std::vector<cri::HeavyEntry> entries, const Settings& settings);

// `inspect terminated`: the pods over the threshold, which the plan must have counted, in the order
// that they would go. Then their part of the summary.
void PrintSurplus(const Plan& plan, const Settings& settings);
void PrintTerminatedSummary(const Terminated& terminated, base::Time now);
Document Describe(const Terminated& terminated, base::Time now);
Document Describe(std::span<const Storm> storms);

// Each is empty unless it was written.
struct PruneFiles {
  std::string report;
  std::string item_log;
};

// `prune`: what went, and how the node stands now.
void PrintPrune(const CycleSummary& summary, std::span<const Finding> findings,
                std::vector<Advice> advice, const PruneFiles& files, const Settings& settings);

// `status`: what a daemon has answered.
absl::Status PrintDaemonStatus(const Document& status, Output output);
// Whether a stored report has what PrintReports shows.
bool IsReport(const Document& report);
// Those of `status`, newest first. Each has its path in `file`.
void PrintReports(const Document& reports);

// While the kubelet is blind, what that is about to cost. Otherwise empty, or null.
std::string BlindnessWarning(const Analysis& node);
Document Describe(const std::optional<Blindness>& blindness, base::Time now);

// What is wrong comes before the rest, but after whatever ends an outage.
std::vector<Advice> WithFindings(std::span<const Finding> findings, std::vector<Advice> advice,
                                 Level level);
Document Describe(std::span<const Finding> findings, const Settings& settings);
// ", but the node has 2 other problems", or empty.
std::string ButHurt(Level level, std::span<const Finding> findings);
// The reason, wrapped, and the command below it.
std::string Paragraph(const Advice& advice, const Settings& settings);
void PrintAdvice(std::span<const Advice> advice, const Settings& settings);
Document Describe(std::span<const Advice> advice, const Settings& settings);

}  // namespace guard::output
