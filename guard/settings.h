// Every flag and configuration key, as a value.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/log.h"
#include "guard/audit/distribution.h"
#include "guard/core/policy.h"

namespace guard {

enum class Output : std::uint8_t { kTable, kJson, kYaml };

// How `inspect` narrows and prints a list.
struct Listing {
  bool quiet = false;
  bool no_trunc = false;
  std::string state;
  std::string pod_namespace;
};

struct AuditSettings {
  std::optional<std::uint64_t> max;
  audit::Distribution distribution = audit::Distribution::kAuto;
  bool cluster = false;
  std::optional<std::uint64_t> fix;
  std::string backup_dir = "/var/backups/cri-guard";
  base::Duration wait = std::chrono::minutes(2);
};

struct Settings {
  std::string config = "/etc/cri-guard/config.yaml";
  std::string runtime_endpoint;
  base::Duration timeout = std::chrono::seconds(10);
  Output output = Output::kTable;
  std::string kubeconfig;
  std::string node_name;
  std::uint64_t message_limit = std::uint64_t{16} << 20;
  std::uint64_t max_reply_size = std::uint64_t{128} << 20;
  base::LogFormat log_format = base::LogFormat::kText;
  Policy policy;
  bool dry_run = false;
  base::Duration interval = std::chrono::seconds(10);
  std::string metrics_address = "127.0.0.1:20259";
  std::string textfile;
  bool node_condition = true;
  Listing listing;
  AuditSettings audit;
  // The flags that chose this node and its limits, as typed, for the commands that we suggest.
  std::string repeated_flags;
};

}  // namespace guard
