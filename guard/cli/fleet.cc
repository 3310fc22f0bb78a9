#include <algorithm>

#include "guard/cli/commands.h"
#include "guard/fleet/print.h"

namespace guard::cli {

Result Fleet(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const kube::Credentials credentials,
                   fleet::UsersCredentials(settings.kubeconfig, settings.fleet.context));
  if (credentials.impersonates)
    return base::Invalid(
        "this kubeconfig's user has 'as', and fleet cannot act as another user. Choose another "
        "--context.");
  kube::Client client({.credentials = [&] { return credentials; }, .timeout = settings.timeout});
  ASSIGN_OR_RETURN(const fleet::Survey survey, fleet::SurveyFleet(client, settings));
  fleet::PrintFleet(survey, settings);
  const bool at_risk = std::ranges::any_of(survey.nodes, &fleet::NodeEstimate::at_risk);
  return at_risk ? Exit::kFinding : Exit::kWell;
}

}  // namespace guard::cli
