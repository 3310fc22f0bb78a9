// Reads configurations from files, from folders, from this host, and from the API.
#pragma once

#include <filesystem>

#include "guard/audit/options.h"
#include "guard/audit/readers.h"
#include "guard/kube/client.h"

namespace guard::audit {

inline constexpr std::string_view kKubeadmManifest =
    "/etc/kubernetes/manifests/kube-controller-manager.yaml";

// One source that cannot be read does not hide the others.
struct Survey {
  Subjects subjects;
  std::vector<std::string> errors;
  std::vector<std::string> notes;
  std::optional<std::size_t> skipped;  // Unrelated files, if a folder was walked.

  void Add(const absl::StatusOr<Subjects>& read);
};

using Paths = std::vector<std::filesystem::path>;

// Those whose names match, sorted. A folder that does not exist is empty.
absl::StatusOr<Paths> Entries(const std::filesystem::path& folder, std::string_view names);
// "-" is standard input.
absl::StatusOr<Subjects> ReadAlone(const std::string& file);
// A unit with its drop-ins. Of two files with one name, that in the earlier folder counts.
absl::StatusOr<Subjects> ReadUnitIn(const Paths& folders, const std::string& name, bool on_host);
// A k3s or RKE2 file with its drop-ins, as a whole configuration. Neither need exist.
absl::StatusOr<Subject> ReadRancher(const std::filesystem::path& config, Distribution distribution);

// Patches among `operands` are judged together. Files that are found in a folder are not.
Survey SurveyFiles(const std::vector<std::string>& operands, const Options& options);

// The controller managers, and the k3s and RKE2 servers, that run here, by process id.
std::map<int, Subject> RunningManagers();
// The running processes, then the files that configure them.
Survey SurveyHost();

Survey SurveyCluster(kube::Client& client);

struct NodeLoad {
  std::string name;  // Empty for pods that were never bound to a node.
  std::uint64_t terminated = 0;
  std::optional<std::uint64_t> capacity;  // Nothing for a node that no longer exists.

  [[nodiscard]] bool over() const { return capacity && terminated > *capacity; }
};

// Those over their capacity first, then by count.
absl::StatusOr<std::vector<NodeLoad>> LoadByNode(kube::Client& client);

}  // namespace guard::audit
