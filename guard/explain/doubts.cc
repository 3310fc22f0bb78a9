#include "guard/explain/doubts.h"

#include <fmt/core.h>

namespace guard {
namespace {

std::string WhatIsLacking(Doubt doubt, const Observation& observation) {
  switch (doubt) {
    case Doubt::kSandboxReady:
      return "The pod is deleted or finished, but it still has a ready sandbox.";
    case Doubt::kPhaseByOther:
      return "Somebody other than the kubelet marked the pod as finished, such as a controller or "
             "an earlier cri-guard --restart-kubelet.";
    case Doubt::kPhaseByUnknown:
      return "The pod is marked as finished, but its managedFields and its containers' statuses do "
             "not show that the kubelet did that.";
    case Doubt::kTokenVolumePresent:
      return "The pod is deleted, but its token volume is still on the disk.";
    case Doubt::kNoTokenVolume:
      return "The pod is deleted. It had no service account token volume, so cri-guard cannot tell "
             "whether the kubelet has finished with it.";
    case Doubt::kPodsFolderHidden:
      return fmt::format(
          "The pod is deleted, but cri-guard cannot see the kubelet's folder {} to look for its "
          "token volume. Run cri-guard as root on the node, or set the chart's kubeletRootDir.",
          observation.hidden_pods_folder);
    case Doubt::kStatusUnread:
      return "The pod is deleted, but the runtime did not give the status of its containers.";
    case Doubt::kNoDoubt:
      break;
  }
  return "";
}

std::string_view WhatMakesItGo(Doubt doubt, Level level) {
  if (level == Level::kOver) return "To remove it safely, run 'cri-guard prune --restart-kubelet'.";
  if (doubt == Doubt::kPhaseByOther || doubt == Doubt::kPhaseByUnknown)
    return "Run 'kubectl delete pod -n NAMESPACE POD', and the kubelet removes its containers.";
  return "A kubelet that works removes its containers within about a minute. If they stay, read "
         "the kubelet's log, and restart the kubelet.";
}

}  // namespace

std::string_view MeaningOf(Reason reason) {
  switch (reason) {
    case Reason::kLive:
      return "They belong to pods that are running or starting. Their owners can make those pods "
             "smaller or delete them, but a blind kubelet does not act on a deletion.";
    case Reason::kLatestExit:
      return "They hold the kubelet's record of the last run of a container in a live pod. They "
             "can be removed when that pod finishes.";
    case Reason::kUnreported:
      return "Their pods have exited, but the kubelet has not reported that to the API server. If "
             "this lasts, check the kubelet's log.";
    case Reason::kUnknownState:
      return "The runtime does not know whether a container of their pod still runs. Restart the "
             "runtime so that it checks again; running containers keep running.";
    case Reason::kForeign:
      return "The kubelet did not create them. Remove them with the tool that created them.";
    default:
      return "Their pods have stopped, but the API server has not confirmed that they are "
             "finished. It can never confirm that for a static pod.";
  }
}

Doubt DoubtOf(const Analysis& node, Step item) {
  if (node.verdicts[item.list][item.item].reason != Reason::kOrphaned) return Doubt::kNoDoubt;
  return node.verdicts.doubts[node.index.pod_of[item.list][item.item]];
}

std::string Explain(Doubt doubt, const Observation& observation, Level level) {
  return fmt::format("{} The kubelet may still start the pod again. {}",
                     WhatIsLacking(doubt, observation), WhatMakesItGo(doubt, level));
}

}  // namespace guard
