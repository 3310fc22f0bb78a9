// Every flag and configuration key, as a value. Those that decide what goes are its `policy`.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/text.h"
#include "guard/audit/options.h"
#include "guard/fleet/options.h"
#include "guard/logs/options.h"
#include "guard/node/observation.h"
#include "guard/rules/policy.h"

namespace guard {

enum class Output : std::uint8_t { kTable, kJson, kYaml };

enum class RestartMethod : std::uint8_t { kAuto, kSignal };

// How `inspect` narrows and prints a list.
struct Listing {
  bool quiet = false;
  bool no_trunc = false;
  std::string state;
  std::string pod_namespace;
  std::string id;
  std::string pod;
  std::string name;
  std::string labels;
  std::optional<TextSet<std::string>> with_labels;  // The ids that have `labels`.
};

// What discovery settled on, and where it got that.
struct Chosen {
  std::string value;
  std::string source;
};

struct Discovered {
  Chosen socket;
  Chosen kubeconfig;
  Chosen node_name;
};

struct Settings {
  std::string config = "/etc/cri-guard/config.yaml";
  std::string host_root;
  std::string runtime_endpoint;
  base::Duration timeout = std::chrono::seconds(10);
  // For the runtime's lists and teardowns: the kubelet's own, unless `timeout` is set.
  base::Duration long_timeout = std::chrono::minutes(2);
  Output output = Output::kTable;
  bool wide = false;
  std::string kubeconfig;
  std::string node_name;
  std::uint64_t message_limit = std::uint64_t{16} << 20;
  KubeletLists kubelet_lists = KubeletLists::kAuto;
  std::uint64_t max_reply_size = std::uint64_t{128} << 20;
  base::LogFormat log_format = base::LogFormat::kText;
  base::Severity log_level = base::Severity::kInfo;
  std::string state_dir = "/var/lib/cri-guard";
  Policy policy;
  std::string kubelet_restart_command;
  RestartMethod kubelet_restart_method = RestartMethod::kAuto;
  std::string metrics_address = "127.0.0.1:20259";
  std::string textfile;
  bool node_condition = true;
  Listing listing;
  audit::Options audit;
  fleet::Options fleet;
  logs::Options logs;
  std::string selector;  // Of Nodes, by label.
  // The flags that chose this node and its limits, as typed, for the commands that we suggest.
  std::map<std::string, std::string> repeated_flags;
  // What the file asks for and its dry-run holds back, as the flags that would do it anyway.
  std::string held_by_dry_run;
  std::string dry_run_origin;  // The file that says so.
  std::map<std::string, std::string_view>
      ignored_files;                       // Those in config.d, each with the reason.
  std::vector<std::string> config_faults;  // Those that `status` goes on in spite of.
  std::map<std::string_view, std::string>
      values;             // Of every key, for a reload to say what changed.
  Discovered discovered;  // For `inspect` to show.
};

inline bool UsesApi(const Settings& settings) { return base::Lower(settings.kubeconfig) != "none"; }

}  // namespace guard
