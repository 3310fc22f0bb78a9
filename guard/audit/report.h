// `audit`: the findings, and their remedies.
#pragma once

#include "guard/audit/finding.h"
#include "guard/audit/sources.h"
#include "guard/settings.h"

namespace guard::audit {

struct FixReport {
  bool changed = false;  // In a dry run: would have.
  std::string diff;
  std::string backup;
};

struct AuditReport {
  std::vector<Finding> findings;
  std::int64_t suggested = 0;   // The value that remedies set.
  bool remedy_for_all = false;  // Also for a finding that passes.
  std::vector<std::string> disagreements;
  std::vector<std::string> notes;
  std::vector<std::string> errors;
  std::optional<std::size_t> skipped;  // Unrelated files, if a folder was walked.
  std::optional<std::vector<NodeLoad>> nodes;
  std::optional<FixReport> fix;
};

void PrintAudit(const AuditReport& report, const Settings& settings, const Options& options);

}  // namespace guard::audit
