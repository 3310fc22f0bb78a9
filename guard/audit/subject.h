// One controller manager's configuration, whatever form it was written in.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/yaml.h"

namespace guard::audit {

inline constexpr std::string_view kThresholdFlag = "terminated-pod-gc-threshold";
inline constexpr std::int64_t kUpstreamDefault = 12'500;

// Who manages the configuration, and so where a remedy has to go.
enum class Manager : std::uint8_t {
  kManifest,
  kKubeadmV1beta3,
  kKubeadm,
  kOpenShift,
  kK3s,
  kRke2,
  kTalos,
  kTalosDocument,
  kKops,
  kKubespray,
  kSystemd,
  kMicroK8s,
  kUnknown,
};

struct Word {
  std::string text;
  int line = 0;
  const base::Yaml* node = nullptr;  // The scalar that is this word and nothing more, if any.
};

// The threshold or --controllers. No other flag matters to us.
struct Argument {
  std::string name;
  std::string value;
  std::string source;
  int line = 0;
  const base::Yaml* node = nullptr;  // The scalar that ends in the value.
};

struct Subject {
  std::string source;
  int line = 0;
  std::string_view form;
  Manager manager = Manager::kUnknown;
  std::vector<Argument> arguments;
  std::int64_t preset = kUpstreamDefault;
  std::string caveat;  // About the preset.
};

// The flag's own name, if `name` is a spelling of one that matters; else empty.
std::string KnownFlag(std::string_view name);

// If `command` runs the controller manager, directly or through a wrapper, where its flags begin.
std::optional<std::size_t> FlagsStart(std::span<const Word> command);

// Reads flags as the controller manager does. kFailedPrecondition if a variable may hide one.
absl::StatusOr<std::vector<Argument>> ReadFlags(std::span<const Word> flags,
                                                const std::string& source);

}  // namespace guard::audit
