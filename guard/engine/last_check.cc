#include "guard/engine/last_check.h"

#include <algorithm>

namespace guard {
namespace {

using cri::ContainerState;
using cri::Match;
using cri::SandboxState;

// It is the same run of the same pod as the list said.
template <typename Item>
bool Is(const Item& found, const Item& item) {
  return found.id == item.id && found.pod_uid == item.pod_uid && found.attempt == item.attempt;
}

bool Is(const cri::Found<cri::Container>& found, const cri::Container& item) {
  return found.match == Match::kOne && Is(found.item, item) && found.item.name == item.name;
}

}  // namespace

absl::StatusOr<bool> LastCheck::StillStopped(Index pod) {
  // The kubelet never starts such a pod, so a ready sandbox of it is no sign of life.
  if (node_.verdicts.ended_for_kubelet[pod]) return true;
  const cri::Query<cri::Sandbox> ready{.state = SandboxState::kReady,
                                       .labels = {{cri::kPodUidLabel, node_.index.pods[pod].uid}}};
  ASSIGN_OR_RETURN(const auto list, runtime_.Select(ready));
  return list.bytes == 0;
}

absl::StatusOr<std::optional<cri::Found<cri::Container>>> LastCheck::Container(Index container) {
  const auto& items = node_.seen.runtime.containers.items;
  ASSIGN_OR_RETURN(auto found, runtime_.FindContainer(items[container].id));
  if (!Is(found, items[container]) || found.item.state != items[container].state) {
    return std::nullopt;
  }
  // This comes last, because a container can only start in a ready sandbox.
  if (node_.verdicts.containers[container].superseded_by == kNone) {
    ASSIGN_OR_RETURN(const bool stopped, StillStopped(node_.index.pod_of.containers[container]));
    if (!stopped) return std::nullopt;
  }
  return found;
}

absl::StatusOr<bool> LastCheck::StillExited(Index container) {
  const cri::Container& item = node_.seen.runtime.containers.items[container];
  ASSIGN_OR_RETURN(const auto found, runtime_.FindContainer(item.id));
  return Is(found, item) && found.item.state == ContainerState::kExited;
}

absl::StatusOr<bool> LastCheck::HasGone(Index container) {
  ASSIGN_OR_RETURN(const auto found,
                   runtime_.FindContainer(node_.seen.runtime.containers.items[container].id));
  return found.match == Match::kNone;
}

absl::StatusOr<bool> LastCheck::Sandbox(Index sandbox) {
  const auto& items = node_.seen.runtime.sandboxes.items;
  const auto still_there = [&](Index i, std::optional<SandboxState> state) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const auto list,
                     runtime_.Select(cri::Query<cri::Sandbox>{.id = items[i].id, .state = state}));
    return list.bytes > 0 && std::ranges::all_of(list.items, [&](const cri::Sandbox& each) {
             return Is(each, items[i]);
           });
  };
  const Index superseded_by = node_.verdicts.sandboxes[sandbox].superseded_by;
  ASSIGN_OR_RETURN(const bool evidence, superseded_by == kNone
                                            ? StillStopped(node_.index.pod_of.sandboxes[sandbox])
                                            : still_there(superseded_by, std::nullopt));
  if (!evidence) return false;
  const bool may_be_ready = node_.verdicts.ended_for_kubelet[node_.index.pod_of.sandboxes[sandbox]];
  return still_there(sandbox, may_be_ready ? std::nullopt : std::optional(SandboxState::kNotReady));
}

absl::StatusOr<LastCheck::Contents> LastCheck::ContentsOf(Index sandbox, Allowed allowed) {
  const cri::Sandbox& host = node_.seen.runtime.sandboxes.items[sandbox];
  TextMap<std::string_view, ContainerState> judged;
  for (const Index i : node_.index.containers_of_sandbox[sandbox]) {
    const cri::Container& container = node_.seen.runtime.containers.items[i];
    if (allowed == Allowed::kJudged) judged.emplace(container.id, container.state);
  }
  ASSIGN_OR_RETURN(const auto held,
                   runtime_.Select(cri::Query<cri::Container>{.sandbox_id = host.id}));
  if (!held.complete) return Contents::kTooMany;
  const auto may_go = [&](const cri::Container& container) {
    if (allowed == Allowed::kThePods)
      return container.labelled && container.pod_uid == host.pod_uid;
    const auto known = judged.find(container.id);
    return known != judged.end() && known->second == container.state;
  };
  return std::ranges::all_of(held.items, may_go) ? Contents::kAllowed : Contents::kOthers;
}

absl::StatusOr<bool> LastCheck::Empty(Index sandbox) {
  ASSIGN_OR_RETURN(const Contents contents, ContentsOf(sandbox, Allowed::kNothing));
  return contents == Contents::kAllowed;
}

}  // namespace guard
