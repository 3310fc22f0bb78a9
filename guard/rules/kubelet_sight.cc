#include "guard/rules/kubelet_sight.h"

#include <algorithm>

#include "guard/rules/pressure.h"

namespace guard {
namespace {

// The gate exists from the first of these, and is off by default up to the second.
constexpr std::int64_t kFirstWithGate = 36;
constexpr std::int64_t kLastWithGateOff = 37;

// Each list would reach a kubelet that streams, or we could not find out.
bool BatchesMayFit(const Observation& observation) {
  const auto fit = [&](const auto& list) {
    return list.stream_failed ||
           (list.batches ? list.batches->most_bytes : list.bytes) <= observation.limit_bytes;
  };
  return fit(observation.runtime.containers) && fit(observation.runtime.sandboxes);
}

bool SaidToStream(const Observation& observation) {
  return observation.machine.streaming_gate == StreamingGate::kOn ||
         (observation.kubelet_lists_setting == KubeletLists::kStreaming &&
          observation.api.node.kubelet_minor_version.value_or(INT64_MAX) >= kFirstWithGate);
}

// A blind kubelet says so after three minutes. The fourth is for its status to arrive.
bool HealthyLongAfter(base::Time overflow, const ApiNode& node) {
  return node.pleg == Pleg::kHealthy && node.read_at > overflow + std::chrono::minutes(4);
}

bool ShowedAContainerAfter(base::Time overflow, const ApiView& api) {
  // An item bears the time at which its creation began, and is listed only once that has ended.
  constexpr std::chrono::seconds kCreation{15};
  return api.node.pleg == Pleg::kHealthy && std::ranges::any_of(*api.pods, [&](const auto& each) {
           // A blind kubelet can still end a pod that is being deleted.
           return each.second.phase_writer != PhaseWriter::kOther && !each.second.deleting &&
                  each.second.last_change_at > overflow + kCreation;
         });
}

// The runtime has refused the very call that the kubelet makes.
bool RefusesTheKubelet(const Observation& observation) {
  const auto refused = [&](const auto& list) {
    const bool whole = !MayStream(observation) || (!list.batches && !list.stream_failed);
    return whole && list.runtime_limit && list.bytes > list.runtime_limit;
  };
  return refused(observation.runtime.containers) || refused(observation.runtime.sandboxes);
}

bool ABatchMayOverflow(Observation observation) {
  observation.kubelet_lists = KubeletLists::kStreaming;
  return Blind(observation);
}

}  // namespace

bool MayStream(const Observation& observation) {
  const StreamingGate gate = observation.machine.streaming_gate;
  const std::int64_t version = observation.api.node.kubelet_minor_version.value_or(INT64_MAX);
  return SaidToStream(observation) ||
         (gate != StreamingGate::kOff &&
          version >= (gate == StreamingGate::kNotSet ? kLastWithGateOff + 1 : kFirstWithGate));
}

std::pair<KubeletLists, std::string_view> DecideKubeletLists(const Observation& observation) {
  using enum KubeletLists;
  const auto& [containers, sandboxes] = observation.runtime;
  const ApiView& api = observation.api;
  const bool streamed = containers.batches || sandboxes.batches;
  if (observation.kubelet_lists_setting == kUnary) return {kUnary, "--kubelet-lists"};
  if (!MayStream(observation)) return {kUnary, "the kubelet's version and feature gates"};
  if (!SaidToStream(observation)) {
    if (streamed && Blind(observation) && api.WhyUntrusted(observation.machine.boot_id).empty() &&
        HealthyLongAfter(OverflowTime(observation, /*of_whole_lists=*/true), api.node)) {
      return {kStreaming, "the kubelet can read a list that is over the limit"};
    }
    return {kAuto, "the kubelet's version and feature gates do not say; whole lists are assumed"};
  }
  if (!streamed) return {kUnary, "the runtime did not stream its lists"};
  // A kubelet that once met a runtime without the streaming calls never tries them again.
  if (api.node.pleg == Pleg::kUnhealthy && !ABatchMayOverflow(observation))
    return {kAuto,
            "the kubelet should stream, but reports a PLEG problem; whole lists are assumed"};
  return {kStreaming, observation.kubelet_lists_setting == kStreaming
                          ? "--kubelet-lists"
                          : "the kubelet's feature gate CRIListStreaming"};
}

// None of these signs is proof. But a blind kubelet reports a PLEG problem after three minutes, so
// a false sign that needs a healthy PLEG only delays the rescue.
std::string_view EvidenceOfSight(const Observation& observation) {
  if (!Blind(observation) || RefusesTheKubelet(observation)) return "";
  const ApiView& api = observation.api;
  if (BatchesMayFit(observation)) {
    if (SaidToStream(observation) || observation.kubelet_lists == KubeletLists::kStreaming)
      return "it is set to stream its lists, and no batch was too big just now";
    if (MayStream(observation) && api.node.pleg != Pleg::kUnhealthy)
      return "it may stream its lists, no batch was too big just now, and the Node reports no PLEG "
             "problem";
  }
  const base::Time overflow = OverflowTime(observation, /*of_whole_lists=*/false);
  if (HealthyLongAfter(overflow, api.node))
    return "the list has been over the limit for minutes, and the Node reports no PLEG problem";
  if (ShowedAContainerAfter(overflow, api))
    return "it has reported a container that started or ended after the list passed the limit";
  return "";
}

}  // namespace guard
