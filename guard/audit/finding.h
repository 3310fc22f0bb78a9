// The verdict on one controller manager.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "guard/audit/subject.h"

namespace guard::audit {

struct Finding {
  std::string source;
  int line = 0;  // Zero where there is no file.
  std::string_view form;
  Manager manager = Manager::kUnknown;
  std::optional<std::int64_t> configured;
  std::int64_t effective = 0;
  bool collector_on = true;
  bool pass = false;
  std::string reason;
};

// A value that the controller manager would refuse is an error.
absl::StatusOr<Finding> Judge(const Subject& subject, std::optional<std::uint64_t> max);

}  // namespace guard::audit
