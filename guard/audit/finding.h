// The verdict on one controller manager.
#pragma once

#include "guard/audit/subject.h"

namespace guard::audit {

struct Finding {
  std::string source;
  int line = 0;  // Zero where there is no file.
  std::string_view form;
  std::string remedy;  // As in a Form.
  std::optional<std::int64_t> configured;
  std::int64_t effective = 0;
  bool collector_on = true;
  bool pass = false;
  std::string reason;
};

// The subject's obstacle, if it has one; kNotFound for a fragment that decides nothing.
absl::StatusOr<Finding> Judge(const Subject& subject, std::optional<std::uint64_t> max);

// Lines of printable text, ready to paste.
std::string Remedy(const Finding& finding, std::int64_t value);

}  // namespace guard::audit
