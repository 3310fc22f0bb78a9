#include "guard/kube/pod_writes.h"

#include "base/json.h"
#include "base/text.h"

namespace guard::kube {
namespace {

using base::Json;

std::string PodPath(const std::string& pod_namespace, const std::string& name) {
  return fmt::format("/api/v1/namespaces/{}/pods/{}", UrlEscape(pod_namespace), UrlEscape(name));
}

Json StatusOf(const ContainerResult& container, const std::string& runtime) {
  const std::optional<Exit>& exit = container.exit;
  const bool init_done =
      container.spec.role == ContainerSpec::Role::kInit && exit && exit->code == 0;
  Json status{{"name", container.spec.name},
              {"image", container.spec.image},
              {"imageID", exit ? exit->image_ref : ""},
              {"ready", init_done},
              {"started", false},
              {"restartCount", container.attempt},
              {"state", {{"waiting", {{"reason", "PodInitializing"}}}}}};
  if (!exit) return status;
  status["containerID"] = fmt::format("{}://{}", runtime, container.id);
  status["state"] = {{"terminated",
                      {{"exitCode", exit->code},
                       {"reason", exit->reason},
                       {"message", exit->message},
                       {"startedAt", base::FormatTime(exit->started_at)},
                       {"finishedAt", base::FormatTime(exit->finished_at)},
                       {"containerID", status["containerID"]}}}};
  return status;
}

Json StatusOf(const PodResult& result) {
  const bool succeeded = result.phase == Phase::kSucceeded;
  Json status{{"phase", Name(result.phase)}};
  bool initialized = true;
  for (const ContainerResult& container : result.containers) {
    const bool regular = container.spec.role == ContainerSpec::Role::kRegular;
    status[regular ? "containerStatuses" : "initContainerStatuses"].push_back(
        StatusOf(container, result.runtime));
    initialized = initialized && container.exit;
  }
  const std::string now = base::FormatTime(std::chrono::system_clock::now());
  for (const char* type : {"Ready", "ContainersReady"}) {
    status["conditions"].push_back({{"type", type},
                                    {"status", "False"},
                                    {"reason", succeeded ? "PodCompleted" : "PodFailed"},
                                    {"message", nullptr},
                                    {"lastTransitionTime", now}});
  }
  status["conditions"].push_back(
      {{"type", "PodReadyToStartContainers"}, {"status", "False"}, {"lastTransitionTime", now}});
  if (initialized) {
    status["conditions"].push_back({{"type", "Initialized"},
                                    {"status", "True"},
                                    {"reason", succeeded ? Json("PodCompleted") : Json()},
                                    {"message", nullptr}});
  }
  return status;
}

}  // namespace

absl::Status ApiPodWriter::Delete(const ApiPod& pod) {
  const Json options{
      {"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"preconditions", {{"uid", pod.uid}}}};
  if (!connection_) connection_.emplace();
  ASSIGN_OR_RETURN(const auto response, client_->Open({.method = "DELETE",
                                                       .path = PodPath(pod.pod_namespace, pod.name),
                                                       .body = base::Dump(options),
                                                       .keep_alive = &*connection_},
                                                      "delete pods"));
  // Only then can the connection serve the next.
  response->Read(kMostAnswerBytes);
  return absl::OkStatus();
}

// A UID cannot change, so the API refuses this for another pod of the same name.
absl::Status ApiPodWriter::WriteStatus(const PodResult& result) {
  const Json patch{{"metadata", {{"uid", result.uid}}}, {"status", StatusOf(result)}};
  return client_->Send({.method = "PATCH",
                        .path = PodPath(result.pod_namespace, result.name) + "/status",
                        .body = base::Dump(patch),
                        .content_type = "application/strategic-merge-patch+json"},
                       "patch pods/status");
}

}  // namespace guard::kube
