#include "guard/fleet/manifest_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/file.h"
#include "base/text.h"

namespace guard::fleet {
namespace {

namespace fs = std::filesystem;

// `seen` keeps a link from leading in circles.
void AddFolder(const fs::path& folder, std::set<fs::path>& seen, std::vector<ManifestPath>& found) {
  std::error_code error;
  if (!seen.insert(fs::weakly_canonical(folder, error)).second) return;
  std::set<fs::path> names;
  for (const fs::path& each : base::ListFolder(folder, error)) names.insert(each.filename());
  if (error) return found.push_back({folder, error.message()});
  if (names.contains("kustomization.yaml") || names.contains("kustomization.yml") ||
      names.contains("Kustomization"))
    return found.push_back({folder, RenderKustomization(folder)});
  if (names.contains("Chart.yaml")) {
    return found.push_back(
        {folder, fmt::format("this is a Helm chart, so render it first: helm template {} | "
                             "cri-guard weigh -f -",
                             base::ShellWord(folder))});
  }
  for (const fs::path& name : names) {
    const fs::path path = folder / name;
    const std::string extension = base::Lower(name.extension().string());
    const fs::file_status status = fs::status(path, error);
    // Other hidden folders count: Pipelines as Code keeps its runs in .tekton.
    if (fs::is_directory(status)) {
      if (name != ".git") AddFolder(path, seen, found);
    } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") &&
               !fs::is_other(status)) {
      found.push_back({path, ""});
    }
  }
}

}  // namespace

std::string RenderKustomization(const std::string& folder) {
  return fmt::format(
      "kustomize changes these pods, so render it first: kubectl kustomize {} | cri-guard weigh -f "
      "-",
      base::ShellWord(folder));
}

std::vector<ManifestPath> ManifestsAt(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return {{path, ""}};
  std::set<fs::path> seen;
  std::vector<ManifestPath> found;
  AddFolder(path, seen, found);
  return found;
}

}  // namespace guard::fleet
