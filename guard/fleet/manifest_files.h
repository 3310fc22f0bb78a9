// The files that `weigh` reads of a path.
#pragma once

#include <string>
#include <vector>

namespace guard::fleet {

struct ManifestPath {
  std::string path;
  std::string fault;  // Why it cannot be weighed as it is. Empty for a file to read.
};

// Of a folder, its YAML and JSON files at any depth, in the order of their names.
std::vector<ManifestPath> ManifestsAt(const std::string& path);

// Says how to weigh what the kustomization in `folder` makes.
std::string RenderKustomization(const std::string& folder);

}  // namespace guard::fleet
