#include "guard/report/advice.h"

#include <fmt/core.h>

#include "base/text.h"
#include "guard/core/outcome.h"
#include "guard/core/tally.h"

namespace guard::report {

std::vector<Advice> Advise(const Observation& observation, const Plan& plan) {
  std::vector<Advice> advice;
  const Level left = LevelOf(SizesOf(plan.after), plan.marks);
  if (!plan.steps.empty()) {
    advice.push_back({fmt::format("Remove what is provably dead, which leaves the level {}. "
                                  "'kubectl logs' stops working for what is removed.",
                                  Name(left)),
                      "cri-guard prune"});
  }
  if (left == Level::kOk) return advice;

  auto tallies = ByReason(observation, plan);
  const bool without_api = !plan.verdicts.api_doubt.empty() && observation.complete();
  if (without_api && tallies[Name(Reason::kUnverified)].items > 0) {
    advice.push_back({"Stopped pods can go once the API vouches for them: mend the access to it.",
                      "cri-guard prune --kubeconfig PATH"});
    advice.push_back(
        {"If it cannot be mended, and you know that every stopped pod is finished "
         "(one that is not will run again):",
         "cri-guard prune --assume-finished"});
    return advice;
  }
  advice.push_back(
      {"What is left belongs to pods that are not provably dead. Have the owners of "
       "the heaviest shrink or delete them.",
       fmt::format("cri-guard inspect {}", plan.after.sandboxes.bytes > plan.after.containers.bytes
                                               ? "pods"
                                               : "containers")});
  return advice;
}

}  // namespace guard::report
