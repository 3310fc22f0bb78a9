#include "guard/kube/pod_list.h"

#include <algorithm>

#include "base/text.h"
#include "base/threads.h"
#include "guard/kube/objects.h"
#include "guard/kube/paging.h"

namespace guard::kube {
namespace {

constexpr int kRetries = 2;
constexpr std::chrono::seconds kShortestWait{1};
constexpr std::chrono::seconds kLongestWait{10};

absl::Status Read(Client& client, Listing& listing) {
  ASSIGN_OR_RETURN(listing.node, GetNode(client));
  PodFields items({}, "/items", [&](ApiPod pod) {
    const std::string uid = pod.uid;
    listing.pods[uid] = std::move(pod);
  });
  ASSIGN_OR_RETURN(listing.resource_version,
                   ReadPages(client, PodsPath(listing.node.name), "PodList", "list pods", items));
  if (listing.pods.contains("")) return absl::DataLossError("cannot list pods: a pod has no UID");
  return absl::OkStatus();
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
  listing.status = Read(client, listing);
  return listing;
}

ApiView ViewOf(Listing listing) {
  return {.problem = base::Message(listing.status),
          .fresh = listing.status.ok(),
          .node = std::move(listing.node),
          .pods = std::make_shared<const ApiPods>(std::move(listing.pods))};
}

ApiView ListedPods::Refresh() {
  Listing listing = ListPods(*client_);
  // A passing fault must not end a rescue, and an API that is down must not delay one.
  const bool may_pass = last_ ? worked_ : absl::IsResourceExhausted(listing.status);
  for (int retry = 0; may_pass && retry < kRetries && !listing.status.ok(); ++retry) {
    const std::chrono::seconds wait = std::max(kShortestWait, RetryAfter(listing.status));
    if (wait > kLongestWait) break;
    base::Sleep(wait, {});
    Listing again = ListPods(*client_);
    if (!again.status.ok()) again.pods.merge(listing.pods);
    listing = std::move(again);
  }
  worked_ = listing.status.ok();
  // What an earlier list called live must go on protecting it.
  if (last_ && !listing.status.ok()) listing.pods.insert(last_->begin(), last_->end());
  ApiView view = ViewOf(std::move(listing));
  last_ = view.pods;
  return view;
}

}  // namespace guard::kube
