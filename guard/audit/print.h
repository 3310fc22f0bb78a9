// `audit`: the findings, and their remedies.
#pragma once

#include "guard/audit/finding.h"
#include "guard/audit/fix.h"
#include "guard/audit/sources.h"
#include "guard/settings.h"

namespace guard::audit {

struct AuditResult : Survey {
  std::vector<Finding> findings;
  std::int64_t suggested = 0;   // The value that remedies set.
  bool remedy_for_all = false;  // Also for a finding that passes.
  std::vector<std::string> disagreements;
  std::optional<std::vector<NodeLoad>> nodes;
  std::optional<Fix> fix;
};

void PrintAudit(AuditResult result, const Settings& settings);

}  // namespace guard::audit
