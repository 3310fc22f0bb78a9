// The pods that manifests would make, weighed before they are applied.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "guard/fleet/options.h"

namespace guard::fleet {

struct Workload {
  std::string source;  // "FILE:LINE"
  std::string kind;
  std::string pod_namespace;
  std::string name;
  std::string part;  // Which of the object's pods this is; empty if there can be only one.
  Sizes bytes;       // Of one pod.
  // The field that weighs most in the heavier list; empty if none stands out.
  std::string field;
  std::uint64_t field_bytes = 0;
  std::string own_field;        // The heaviest label or annotation, apart from kubectl's copy.
  bool applied = false;         // It has the copy of a manifest that kubectl apply adds.
  bool partial = false;         // The part of it that is in the input is too heavy already.
  std::uint64_t pods_kept = 0;  // By its completions, retries and history; zero if unknown.

  [[nodiscard]] std::uint64_t heavier() const { return bytes[Fuller(bytes)]; }
};

struct Skipped {
  enum class Why : std::uint8_t { kNoPods, kNotAManifest, kNotWeighed, kUnreadable };

  Why why;
  std::string source;  // A file or folder, with the line if there is one.
  std::string kind;    // Empty for a file.
  std::string name;
  std::string detail;
  std::size_t count = 1;  // Objects without a name count together.
};

struct Manifests {
  std::vector<Workload> workloads;
  std::vector<Skipped> skipped;
};

// Each is a file, a folder of them, or "-" for standard input.
absl::StatusOr<Manifests> WeighManifests(const std::vector<std::string>& paths,
                                         const Options& options);

inline bool TooHeavy(const Workload& workload, const Options& options) {
  return options.max_pod_bytes > 0 && workload.heavier() > options.max_pod_bytes;
}

// It may hide a pod that is too heavy, so the run is no pass.
bool Fails(const Skipped& skipped, const Options& options);

}  // namespace guard::fleet
