#include "guard/kube/pod_delete.h"

#include <nlohmann/json.hpp>

namespace guard::kube {

absl::Status ApiPodDeleter::Delete(const ApiPod& pod) {
  const nlohmann::json options{
      {"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"preconditions", {{"uid", pod.uid}}}};
  return client_->Send({.method = "DELETE",
                        .path = fmt::format("/api/v1/namespaces/{}/pods/{}",
                                            UrlEscape(pod.pod_namespace), UrlEscape(pod.name)),
                        .body = options.dump()},
                       "delete pods");
}

}  // namespace guard::kube
