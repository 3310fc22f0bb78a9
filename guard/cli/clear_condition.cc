#include "guard/cli/commands.h"
#include "guard/host/session.h"
#include "guard/kube/node_fields.h"
#include "guard/kube/node_writes.h"
#include "guard/kube/paging.h"
#include "guard/output/terminal.h"

namespace guard::cli {

Result ClearCondition(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const auto api, ConnectApi(settings));
  if (!api) return base::Invalid("clear-condition needs the API server; pass --kubeconfig PATH");
  std::vector<std::string> names;
  kube::NodeFields nodes("/items", [&](const ApiNode& node) {
    if (node.guard_condition) names.push_back(node.name);
  });
  RETURN_IF_ERROR(
      kube::ReadPages(*api,
                      {"/api/v1/nodes?labelSelector=" + kube::UrlEscape(settings.selector),
                       "NodeList", "list nodes"},
                      nodes)
          .status());
  Exit exit = Exit::kWell;
  for (const std::string& name : names) {
    const absl::Status status =
        settings.policy.dry_run ? absl::OkStatus() : kube::RemoveCondition(*api, name);
    if (absl::IsPermissionDenied(status)) return status;
    if (status.ok()) {
      output::Write(fmt::format("{} CRIPressure from node {}.\n",
                                settings.policy.dry_run ? "Would remove" : "Removed",
                                base::Printable(name)));
    } else if (!absl::IsNotFound(status)) {
      output::Complain(fmt::format("node {}: {}", name, base::Message(status)));
      exit = Exit::kFailed;
    }
  }
  if (names.empty()) output::Write("No node has the CRIPressure condition.\n");
  return exit;
}

}  // namespace guard::cli
