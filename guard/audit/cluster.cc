// What the API shows: the controller managers' pods, and terminated pods by node.
#include "guard/audit/sources.h"
#include "guard/kube/node_fields.h"
#include "guard/kube/paging.h"
#include "guard/kube/shape_fields.h"

namespace guard::audit {
namespace {

absl::StatusOr<Subjects> FetchPod(kube::Client& client, const std::string& pods_path,
                                  const std::string& name, const std::string& source) {
  ASSIGN_OR_RETURN(const auto response,
                   client.Open({.path = pods_path + "/" + kube::UrlEscape(name)}, "get pods"));
  const std::string text = response->Read(kMaxInputBytes);
  RETURN_IF_ERROR(response->status());
  return Recognise({{source, text}});
}

}  // namespace

Survey SurveyCluster(kube::Client& client) {
  Survey survey;
  // A tenant's pod of the same name is no concern of ours.
  for (const std::string pod_namespace : {"kube-system", "openshift-kube-controller-manager"}) {
    const std::string path = "/api/v1/namespaces/" + pod_namespace + "/pods";
    std::vector<std::string> names;
    kube::ShapeFields pods("/items", [&](const kube::ShapedPod& pod) {
      if (Holds(pod.name + pod.component, "controller-manager")) names.push_back(pod.name);
    });
    const auto listed =
        kube::ReadPages(client, {path, "PodList", "list pods in " + pod_namespace}, pods);
    if (!listed.ok()) survey.Add(listed.status());
    for (const std::string& name : names) {
      const auto read = FetchPod(client, path, name, fmt::format("pod {}/{}", pod_namespace, name));
      if (!absl::IsNotFound(read.status())) survey.Add(read);
    }
  }
  std::erase_if(survey.subjects, std::mem_fn(&Subject::silent));
  if (survey.subjects.empty() && survey.errors.empty()) {
    survey.notes.emplace_back(
        "the control plane is hidden: no controller manager pod is visible, as on EKS, GKE, AKS "
        "and k3s, so its threshold was not checked");
  }
  return survey;
}

absl::StatusOr<std::vector<NodeLoad>> LoadByNode(kube::Client& client) {
  std::map<std::string, NodeLoad> by_name;
  kube::NodeFields nodes(
      "/items", [&](const ApiNode& node) { by_name[node.name].capacity = node.pod_capacity; });
  RETURN_IF_ERROR(
      kube::ReadPages(client, {"/api/v1/nodes", "NodeList", "list nodes"}, nodes).status());
  kube::ShapeFields pods("/items", [&](const kube::ShapedPod& pod) {
    if (!pod.deleting) ++by_name[pod.node].terminated;
  });
  for (const std::string phase : {"Succeeded", "Failed"}) {
    const std::string path =
        "/api/v1/pods?fieldSelector=" + kube::UrlEscape("status.phase=" + phase);
    RETURN_IF_ERROR(kube::ReadPages(client, {path, "PodList", "list pods"}, pods).status());
  }
  std::vector<NodeLoad> loads;
  loads.reserve(by_name.size());
  for (const auto& [name, load] : by_name) loads.emplace_back(load).name = name;
  std::ranges::stable_sort(loads, std::greater(), [](const NodeLoad& load) {
    return std::pair(load.over(), load.terminated);
  });
  return loads;
}

}  // namespace guard::audit
