#include "guard/kube/pod_list.h"

#include "base/text.h"
#include "guard/kube/objects.h"

namespace guard::kube {
namespace {

// A page of the largest pods that etcd takes still arrives within the default timeout.
constexpr int kPageSize = 100;
// Far more than any node has pods for; a server that pages for ever is broken.
constexpr int kMostPages = 5000;

absl::Status ReadPages(Client& client, Listing& listing) {
  ASSIGN_OR_RETURN(listing.node, GetNode(client));
  const std::string first_page = fmt::format("{}&limit={}", PodsPath(listing.node.name), kPageSize);
  std::string next;
  for (int page = 0; page < kMostPages; ++page) {
    bool nameless = false;
    PodFields answer({"/kind", "/metadata/continue", "/metadata/resourceVersion"}, "/items",
                     [&](ApiPod pod) {
                       nameless = nameless || pod.uid.empty();
                       const std::string uid = pod.uid;
                       listing.pods[uid] = std::move(pod);
                     });
    const std::string path =
        next.empty() ? first_page : first_page + "&continue=" + UrlEscape(next);
    RETURN_IF_ERROR(client.Call({.path = path}, "list pods", answer));
    // Anything else that is valid JSON would read as a node without pods.
    if (answer["/kind"] != "PodList" || nameless) {
      return absl::DataLossError("cannot list pods: the answer is not a list of pods");
    }
    listing.resource_version = answer["/metadata/resourceVersion"];
    if (!next.empty() && next == answer["/metadata/continue"]) break;
    next = answer["/metadata/continue"];
    if (next.empty()) return absl::OkStatus();
  }
  return absl::DataLossError("cannot list pods: the pages do not end");
}

}  // namespace

absl::StatusOr<ApiNode> GetNode(Client& client) {
  ApiNode node;
  ASSIGN_OR_RETURN(node.name, client.Node());
  Fields answer{"/status/nodeInfo/bootID", "/status/capacity/pods"};
  RETURN_IF_ERROR(client.Call({.path = "/api/v1/nodes/" + UrlEscape(node.name)},
                              "get node " + node.name, answer));
  node.boot_id = answer["/status/nodeInfo/bootID"];
  // A quantity, so that a thousand pods are "1k".
  if (const auto capacity = base::ParseSize(answer["/status/capacity/pods"]); capacity.ok()) {
    node.pod_capacity = *capacity;
  }
  return node;
}

std::string PodsPath(const std::string& node) {
  return "/api/v1/pods?fieldSelector=" + UrlEscape("spec.nodeName=" + node);
}

Listing ListPods(Client& client) {
  Listing listing;
  listing.status = ReadPages(client, listing);
  return listing;
}

ApiView ViewOf(Listing listing) {
  return {.problem = base::Message(listing.status),
          .fresh = listing.status.ok(),
          .node = std::move(listing.node),
          .pods = std::make_shared<const ApiPods>(std::move(listing.pods))};
}

ApiView ListedPods::Current() { return last_ ? *last_ : Refresh(); }

ApiView ListedPods::Refresh() {
  ApiView view = ViewOf(ListPods(*client_));
  // What an earlier list called live must go on protecting it.
  if (last_ && !view.fresh) return *last_;
  last_ = view;
  last_->fresh = false;
  return view;
}

}  // namespace guard::kube
