#include "guard/engine/observer.h"

#include "guard/rules/kubelet_sight.h"

namespace guard {
namespace {

// For a list that the plain call delivered although it is over the kubelet's limit.
template <typename Item>
void ReadBatches(cri::Runtime& runtime, std::uint64_t limit, cri::List<Item>& list) {
  if (list.batches || list.bytes <= limit) return;
  const auto streamed = runtime.Select(cri::Query<Item>{.stream = true});
  list.stream_failed = !streamed.ok() && !absl::IsUnimplemented(streamed.status());
  if (streamed.ok()) list.batches = streamed->batches;
}

}  // namespace

absl::StatusOr<Observation> Observer::Observe(const State& state) const {
  const base::Moment start = clock.Now();
  const bool streams = kubelet_lists == KubeletLists::kAuto
                           ? machine().streaming_gate == StreamingGate::kOn
                           : kubelet_lists == KubeletLists::kStreaming;
  ASSIGN_OR_RETURN(cri::Reading reading,
                   cri::Read(runtime, clock, max_reply_bytes, state.cache.lists, streams));
  Observation seen{
      .runtime = std::move(reading.snapshot),
      .api = state.api.list_wanted ? pods.List() : pods.Current(),
      .machine = machine(),
      .limit_bytes = std::min(message_limit, reading.memory.runtime_limit.value_or(UINT64_MAX)),
      .removal_deletes_logs = runtime.RemovalDeletesLogs(),
      .kubelet_lists_setting = kubelet_lists,
      .listed = state.api.list_wanted,
      .cache = {std::move(reading.memory), state.cache.exits, state.cache.unanswered}};
  for (std::string& uid : pods.TakeDeletedFinished()) seen.deleted_finished.insert(std::move(uid));
  if (MayStream(seen)) {
    ReadBatches(runtime, seen.limit_bytes, seen.runtime.containers);
    ReadBatches(runtime, seen.limit_bytes, seen.runtime.sandboxes);
  }
  std::tie(seen.kubelet_lists, seen.kubelet_lists_source) = DecideKubeletLists(seen);
  ReadExits(state, seen);
  seen.ended_at = clock.Now();
  seen.took = seen.ended_at - start;
  return seen;
}

}  // namespace guard
