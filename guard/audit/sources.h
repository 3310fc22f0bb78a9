// Reads configurations from files, and from this host.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "guard/audit/recognise.h"

namespace guard::audit {

inline constexpr std::string_view kKubeadmManifest =
    "/etc/kubernetes/manifests/kube-controller-manager.yaml";

// One source that cannot be read does not hide the others.
struct Survey {
  std::vector<Subject> subjects;
  std::vector<std::string> errors;
  std::vector<std::string> notes;

  void Add(absl::StatusOr<std::vector<Subject>> read);
};

// "-" is standard input. A k3s or RKE2 file is read together with its drop-ins.
Survey SurveyFiles(const std::vector<std::string>& files, Distribution distribution);

// The controller managers that run here, by process id.
std::map<int, Subject> RunningManagers();

// The running processes, then the files that configure them.
Survey SurveyHost();

}  // namespace guard::audit
