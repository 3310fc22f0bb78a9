#include "guard/cli/config.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"

namespace guard::cli {
namespace {

// Where each option got its value, as the start of an error message.
struct Origin {
  std::string place;
  std::size_t order = 0;
};

struct Origins : std::map<std::string_view, Origin> {
  std::size_t count = 0;
  // `status` is needed most when the daemon has just refused a file. For it, a fault is a warning.
  std::vector<std::string>* faults = nullptr;

  const std::string& Set(std::string_view name, std::string place) {
    return ((*this)[name] = {std::move(place), ++count}).place;
  }
  absl::Status Tolerate(absl::Status status) const {
    if (status.ok() || faults == nullptr) return status;
    faults->push_back(base::Message(status));
    return absl::OkStatus();
  }
};

// Two quotes that each lack their partner are valid YAML, and so is a line that is indented by
// mistake.
bool SwallowsKeys(const base::Yaml& key, const base::Yaml& value) {
  if (!value.wrapped && value.line == key.line) return false;
  const std::string text = base::Lower(value.text());
  const auto holds = [&](const Option& each) {
    return text.find(fmt::format("{}:", each.name)) != std::string::npos;
  };
  return text.find("dry-run") != std::string::npos ||
         (!value.block && std::ranges::any_of(Options(), holds));
}

absl::StatusOr<std::string> TextOf(const base::Yaml& value, const Binding& binding) {
  if (value.sequence() && binding.type == Binding::Type::kList) {
    std::string joined;
    for (const base::Yaml& item : value.items()) {
      if (!item.scalar()) return base::Invalid("expected a list of names");
      joined.append(item.text()).append(",");
    }
    return joined;
  }
  if (value.scalar()) return std::string(value.text());
  if (value.null()) return base::Invalid("it has no value; give one, or remove the line");
  return base::Invalid("expected a single value");
}

absl::Status ApplyKey(const Option* option, const base::Yaml& key, const base::Yaml& value,
                      Settings& settings) {
  if (option == nullptr)
    return base::Invalid("unknown key; the keys are the long flag names, without dashes in front");
  if (!option->key)
    return base::Invalid(
        "this is a flag only; remove it from the file and pass it on the command line");
  if (SwallowsKeys(key, value))
    return base::Invalid(
        "its value runs on over other keys; check its quotes, and the next line's indentation");
  ASSIGN_OR_RETURN(const std::string text, TextOf(value, option->binding));
  return option->binding.set(settings, text);
}

absl::Status ApplyFile(const std::string& path, Settings& settings, Origins& origins) {
  std::set<const Option*> seen;
  ASSIGN_OR_RETURN(const base::Yaml::Pointer file, base::ReadYamlMap(path));
  absl::Status first_fault;
  for (std::size_t i = 0; i < file->keys().size(); ++i) {
    const base::Yaml& key = file->keys()[i];
    const std::string origin = fmt::format("{}:{}: {}", path, key.line, key.text());
    const Option* option = FindOption(base::Lower(key.text()));
    const absl::Status status = seen.insert(option).second
                                    ? ApplyKey(option, key, file->items()[i], settings)
                                    : base::Invalid("the key appears twice");
    first_fault.Update(base::Within(origin, status));
    if (!status.ok()) continue;
    origins.Set(option->name, origin);
    if (option->name == "dry-run") settings.dry_run_origin = path;
  }
  return first_fault;
}

// In name order. Each key replaces what the files before it said.
absl::Status ApplyFolder(const std::filesystem::path& folder, Settings& settings,
                         Origins& origins) {
  constexpr std::size_t kMostFiles = 100;
  struct stat info {};
  if (!base::MayExist(folder)) return absl::OkStatus();
  if (stat(folder.c_str(), &info) != 0) return base::SystemError(folder.string());
  // Nobody named this folder. Beside a file in /tmp, any user could have made it.
  if ((info.st_uid != 0 && info.st_uid != geteuid()) || (info.st_mode & S_IWOTH) != 0) {
    return base::Invalid(
        "{}: another user can write to this folder, so it is not safe to read settings from it. "
        "Give it to root with mode 755, or remove it",
        folder.string());
  }
  std::set<std::filesystem::path> files;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error)) {
    if (!each->path().filename().string().starts_with('.')) files.insert(each->path());
    if (files.size() > kMostFiles)
      return base::Invalid("{}: more than the limit of {} files", folder.string(), kMostFiles);
  }
  if (error) return base::Invalid("{}: {}", folder.string(), base::Lower(error.message()));
  for (const std::filesystem::path& file : files) {
    const std::string extension = base::Lower(file.extension().string());
    // A link counts as its target, as in a ConfigMap's folder. One that leads nowhere is an error.
    const std::filesystem::file_status target = std::filesystem::status(file, error);
    if (extension != ".yaml" && extension != ".yml") {
      settings.ignored_files[file] = "its name does not end in .yaml";
    } else if (exists(target) && !is_regular_file(target)) {
      settings.ignored_files[file] = "it is not a regular file";
    } else {
      RETURN_IF_ERROR(origins.Tolerate(ApplyFile(file, settings, origins)));
    }
  }
  return absl::OkStatus();
}

// A rescue by hand must not turn into a dry run because the daemon is still on trial. But what the
// file allows beyond removing dead items is on trial too, and then needs a flag of its own.
void LeaveTrial(const Flags& flags, Settings& settings) {
  Policy& policy = settings.policy;
  if (!std::exchange(policy.dry_run, false)) return;
  const auto hold = [&](auto& setting, auto risky, auto safe, const char* name, const char* value) {
    if (setting != risky || flags.contains(name)) return;
    setting = safe;
    settings.held_by_dry_run += fmt::format(" --{}{}", name, value);
  };
  hold(policy.restart_kubelet, true, false, "restart-kubelet", "");
  hold(policy.cordon, true, false, "cordon", "");
  hold(policy.evict, true, false, "evict", "");
  hold(policy.terminated, TerminatedMode::kDelete, TerminatedMode::kFlag, "terminated-pods",
       "=delete");
}

absl::Status ApplyFiles(Command command, const Flags& flags, Settings& settings, Origins& origins) {
  const auto named = flags.find("config");
  if (named != flags.end()) {
    settings.config = named->second;
  } else if (command == kFleet || command == kWeigh) {
    return absl::OkStatus();  // The default file is about this node, and its kubeconfig is not the
                              // user's.
  }
  // A pipe is fine where somebody names it, but here nothing would ever write to it.
  if (std::error_code absent;
      named == flags.end() && std::filesystem::is_other(settings.config, absent))
    return base::Invalid("{}: not a regular file", settings.config);
  if (named != flags.end() || base::MayExist(settings.config)) {
    const absl::Status status = ApplyFile(std::string(settings.config), settings, origins);
    RETURN_IF_ERROR(absl::IsNotFound(status) ? status : origins.Tolerate(status));
  }
  return origins.Tolerate(ApplyFolder(
      std::filesystem::path(settings.config).replace_filename("config.d"), settings, origins));
}

absl::Status CheckTogether(Command command, const Settings& settings, const Origins& origins) {
  if (settings.audit.pipeline_format && command != kAudit)
    return base::Invalid("{}: sarif and junit are only for audit", origins.at("output").place);
  // `fleet` has no use for the low watermark.
  if (command == kFleet && !origins.contains("low-threshold")) return absl::OkStatus();
  const Policy& policy = settings.policy;
  if (policy.low_percent >= policy.high_percent) {
    const auto origin_of = [&](std::string_view name) {
      return origins.contains(name) ? origins.at(name) : Origin();
    };
    const std::array both{origin_of("low-threshold"), origin_of("high-threshold")};
    const auto [earlier, later] = std::ranges::minmax(both, {}, &Origin::order);
    return base::Invalid("{}: low-threshold ({}) must be below high-threshold ({}){}", later.place,
                         policy.low_percent, policy.high_percent,
                         earlier.place.empty() ? "" : "; the other is set by " + earlier.place);
  }
  if (policy.include_previous_boot && !policy.assume_finished) {
    return base::Invalid("--include-previous-boot needs --assume-finished");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Settings> LoadSettings(Command command, const Flags& flags) {
  Settings settings;
  Origins origins;
  if (command == kStatus) origins.faults = &settings.config_faults;
  RETURN_IF_ERROR(ApplyFiles(command, flags, settings, origins));
  settings.policy.unattended = command == kRun;
  if (command != kRun && command != kCheckConfig) LeaveTrial(flags, settings);
  for (const auto& [name, value] : flags) {
    const Option& option = *FindOption(name);
    const std::string& origin = origins.Set(option.name, "--" + name);
    if ((option.commands & command) == 0) {
      return base::Invalid("{} does not apply to this command", origin);
    }
    RETURN_IF_ERROR(base::Within(origin, option.binding.set(settings, value)));
    if ((option.commands & kInspect) != 0 && name != "output")
      settings.repeated_flags[name] = value;
  }
  // The chart's file, and what check-config prints, spell the default out.
  settings.policy.protected_by_default =
      !flags.contains("protected-namespace") &&
      settings.policy.protected_namespaces == Policy().protected_namespaces;
  settings.policy.budget_by_default = !origins.contains("maximum-dead-containers");
  if (flags.contains("timeout") || settings.timeout != Settings().timeout)
    settings.long_timeout = settings.timeout;
  if (command == kPrune && flags.contains("namespace")) {
    // A script's unset variable must not widen the run to the whole node.
    if (settings.listing.pod_namespace.empty())
      return base::Invalid("--namespace: the name is empty; give one, or leave the flag out");
    settings.policy.only_namespace = base::Lower(settings.listing.pod_namespace);
  }
  for (const Option& option : Options()) {
    if (command == kRun && option.key) settings.values[option.name] = option.binding.get(settings);
  }
  // A flag is typed for this run, so its fault is never only a warning.
  const absl::Status together = CheckTogether(command, settings, origins);
  RETURN_IF_ERROR(together.message().substr(0, 2) == "--" ? together : origins.Tolerate(together));
  return settings;
}

}  // namespace guard::cli
