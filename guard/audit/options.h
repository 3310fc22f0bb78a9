// The options that only `audit` has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace guard::audit {

// k3s and RKE2 share a file format, but not a default.
enum class Distribution : std::uint8_t { kAuto, kK3s, kRke2 };

// The values of --output that only `audit` has.
enum class PipelineFormat : std::uint8_t { kSarif, kJunit };

struct Options {
  std::optional<PipelineFormat> pipeline_format;
  std::optional<std::uint64_t> max;
  Distribution distribution = Distribution::kAuto;
  std::vector<std::string> exclude;
  bool cluster = false;
  std::optional<std::uint64_t> fix;
  std::string backup_dir = "/var/backups/cri-guard";
  base::Duration wait = std::chrono::minutes(2);
};

}  // namespace guard::audit
