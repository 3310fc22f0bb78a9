#include "guard/kube/node_writes.h"

#include "base/json.h"
#include "base/text.h"
#include "guard/kube/measurement_text.h"

namespace guard::kube {
namespace {

using base::Json;

// A strategic merge leaves the kubelet's conditions as they are.
absl::Status Patch(Client& client, std::string path, const Json& body,
                   std::string_view permission) {
  return client.Send({.method = "PATCH",
                      .path = std::move(path),
                      .body = base::Dump(body),
                      .content_type = "application/strategic-merge-patch+json"},
                     permission);
}

absl::Status PatchCondition(Client& client, const std::string& node, Json condition) {
  condition["type"] = "CRIPressure";
  return Patch(client, fmt::format("/api/v1/nodes/{}/status", UrlEscape(node)),
               {{"status", {{"conditions", Json::array({condition})}}}}, "patch nodes/status");
}

}  // namespace

absl::Status SetCondition(Client& client, const std::string& node, const Condition& condition,
                          base::Time now) {
  const std::string figures =
      condition.measurement ? " " + FormatMeasurement(*condition.measurement) : "";
  return PatchCondition(client, node,
                        {{"status", condition.status},
                         {"reason", condition.reason},
                         {"message", condition.message + figures},
                         {"lastHeartbeatTime", base::FormatTime(now)},
                         {"lastTransitionTime", base::FormatTime(condition.since)}});
}

absl::Status RemoveCondition(Client& client, const std::string& node) {
  return PatchCondition(client, node, {{"$patch", "delete"}});
}

// The cordon and its annotation are one write, so no crash can leave one without the other.
absl::Status ChangeCordon(Client& client, const ApiNode& node, CordonChange change) {
  const bool sets = change == CordonChange::kSet;
  const Json since = sets ? Json(base::FormatTime(std::chrono::system_clock::now())) : Json();
  Json patch{{"metadata",
              {{"resourceVersion", node.resource_version},
               {"annotations", {{kCordonAnnotation, since}}}}}};
  if (change != CordonChange::kForget) patch["spec"]["unschedulable"] = sets ? Json(true) : Json();
  return Patch(client, "/api/v1/nodes/" + UrlEscape(node.name), patch, "patch nodes");
}

Event EventOf(OwnerNotice notice, base::Time now) {
  std::string message = notice.message;
  return {"ContainersRemoved", false, std::move(message), 1, now, now, "", std::move(notice)};
}

absl::Status PostEvent(Client& client, const std::string& node, Event& event) {
  const std::optional<OwnerNotice>& pod = event.of_pod;
  const std::string events =
      fmt::format("/api/v1/namespaces/{}/events", pod ? UrlEscape(pod->pod_namespace) : "default");
  // For a Node the kubelet too gives the name as the UID, and kubectl describe looks for that.
  const Json about =
      pod ? Json{{"apiVersion", "v1"},
                 {"kind", "Pod"},
                 {"namespace", pod->pod_namespace},
                 {"name", pod->pod},
                 {"uid", pod->pod_uid}}
          : Json{{"apiVersion", "v1"}, {"kind", "Node"}, {"name", node}, {"uid", node}};
  Json body{{"message", event.message},
            {"count", event.count},
            {"lastTimestamp", base::FormatTime(event.last)}};
  if (!event.name.empty()) {
    absl::Status status =
        Patch(client, fmt::format("{}/{}", events, event.name), body, "patch events");
    if (!absl::IsNotFound(status)) return status;
  }
  const std::string name =
      fmt::format("cri-guard.{}.{:x}", base::Lower(event.reason),
                  std::hash<std::string>()(pod ? pod->pod_uid : node) ^
                      static_cast<std::size_t>(event.last.time_since_epoch().count()));
  body.update({{"apiVersion", "v1"},
               {"kind", "Event"},
               {"metadata", {{"name", name}}},
               {"involvedObject", about},
               {"source", {{"component", "cri-guard"}, {"host", node}}},
               {"type", event.warning ? "Warning" : "Normal"},
               {"reason", event.reason},
               {"firstTimestamp", base::FormatTime(event.first)}});
  RETURN_IF_ERROR(
      client.Send({.method = "POST", .path = events, .body = base::Dump(body)}, "create events"));
  event.name = name;
  return absl::OkStatus();
}

}  // namespace guard::kube
