#include "guard/engine/observer.h"

#include <algorithm>
#include <future>

#include "guard/rules/kubelet_sight.h"

namespace guard {
namespace {

std::shared_ptr<const TextSet<std::string>> With(std::shared_ptr<const TextSet<std::string>> uids,
                                                 const std::vector<std::string>& more) {
  if (more.empty()) return uids;
  auto all = std::make_shared<TextSet<std::string>>(*uids);
  all->insert(more.begin(), more.end());
  return all;
}

// For a list that the plain call delivered although it is over the kubelet's limit.
template <typename Item>
void ReadBatches(cri::Runtime& runtime, std::uint64_t limit, cri::List<Item>& list) {
  if (list.batches || list.bytes <= limit) return;
  const auto streamed = runtime.Select(cri::Query<Item>{.stream = true});
  list.stream_failed = !streamed.ok() && !absl::IsUnimplemented(streamed.status());
  if (streamed.ok()) list.batches = streamed->batches;
}

}  // namespace

bool Observer::Streams() const {
  return kubelet_lists == KubeletLists::kAuto ? machine().streaming_gate == StreamingGate::kOn
                                              : kubelet_lists == KubeletLists::kStreaming;
}

absl::StatusOr<Observed> Observer::Observe(const State& state) const {
  const base::Moment start = clock.Now();
  ASSIGN_OR_RETURN(cri::Reading reading,
                   cri::Read(runtime, clock, max_reply_bytes, state.reads, Streams()));
  ApiView api = state.list_wanted ? pods.List() : pods.Current();
  if (!state.list_wanted && !api.fresh) {
    api.list_problem = state.list_problem;
    api.can_list = clock.Now() >= state.next_list;
  }
  api.gone = state.gone;
  api.seen_finished = With(state.seen_finished, pods.TakeDeletedFinished());
  Observation observation = Complete(reading, std::move(api));
  ExitMemory exits = ReadExits(state.exits, observation);
  return Observed{.observation = std::move(observation),
                  .reads = std::move(reading.memory),
                  .exits = std::move(exits),
                  .listed = state.list_wanted,
                  .ended_at = clock.Now(),
                  .took = clock.Now() - start};
}

absl::StatusOr<Observation> Observer::ObserveAtOnce(const std::stop_source& cancel) const {
  const base::Moment start = clock.Now();
  auto listed = std::async(std::launch::async, [&] { return pods.List(); });
  absl::StatusOr<cri::Reading> reading =
      cri::Read(runtime, clock, max_reply_bytes, {}, Streams(), /*at_once=*/true);
  if (!reading.ok()) {
    cancel.request_stop();
    return reading.status();
  }
  const bool slow = clock.Now() - start > std::chrono::seconds(1);
  ApiView api = listed.get();
  // Only a list that was requested after the reading shows that a pod is gone.
  const cri::Snapshot& read = reading->snapshot;
  TextSet<std::string_view> static_pods;
  for (const cri::Sandbox& each : read.sandboxes.items) {
    if (!each.from_api) static_pods.insert(each.pod_uid);
  }
  const auto looks_gone = [&](const auto& item) {
    return item.labelled && !api.pods->contains(item.pod_uid) &&
           !static_pods.contains(item.pod_uid);
  };
  if (api.fresh && (slow || std::ranges::any_of(read.sandboxes.items, looks_gone) ||
                    std::ranges::any_of(read.containers.items, looks_gone))) {
    api = pods.List();
  }
  Observation observation = Complete(*reading, std::move(api));
  ReadExits({}, observation);
  return observation;
}

ExitMemory Observer::ReadExits(const ExitMemory& before, Observation& observation) const {
  return ExitReader{runtime, clock, look, patience}.Read(before, observation);
}

Observation Observer::Complete(cri::Reading& reading, ApiView api) const {
  const std::uint64_t limit =
      std::min(message_limit, reading.memory.runtime_limit.value_or(UINT64_MAX));
  Observation observation{std::move(reading.snapshot), std::move(api), machine(), limit};
  observation.kubelet_lists_setting = kubelet_lists;
  if (MayStream(observation)) {
    ReadBatches(runtime, limit, observation.runtime.containers);
    ReadBatches(runtime, limit, observation.runtime.sandboxes);
  }
  std::tie(observation.kubelet_lists, observation.kubelet_lists_source) =
      DecideKubeletLists(observation);
  return observation;
}

}  // namespace guard
