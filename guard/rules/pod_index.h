// The runtime's items, grouped by pod and namespace. Numbers are indices: into the snapshot's
// lists, or into the vectors here.
#pragma once

#include <span>

#include "guard/rules/pressure.h"

namespace guard {

// Items sorted into numbered groups, without an allocation for each group.
class Groups {
 public:
  Groups() = default;
  // Item i goes to group `group_of[i]`, or nowhere if that is kNone.
  Groups(std::span<const Index> group_of, std::size_t groups);

  std::span<const Index> operator[](Index group) const {
    return std::span(members_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
  }

 private:
  std::vector<Index> starts_;
  std::vector<Index> members_;
};

struct Namespace {
  std::string_view name;  // Empty for items that name none.
  Sizes bytes;
};

struct Pod {
  std::string_view uid;
  std::string_view name;
  const ApiPod* api = nullptr;
  Sizes bytes;
  base::Time created_at = base::Time::max();  // Of its oldest item.
  base::Time last_created_at;                 // Of its newest.
  std::optional<base::Time> ended_at;         // Where the API has a finish time: its age_start().
  Index pod_namespace = kNone;
  bool ready = false;          // A sandbox is ready.
  bool running = false;        // A container runs.
  bool exited = false;         // A container has exited.
  bool state_unknown = false;  // An item's state is unknown.
  // Each of its sandboxes says that the pod came from the API, or they are lost and it is not
  // static.
  bool from_api = false;
  bool keep = false;
  bool has_first_sandbox = false;

  [[nodiscard]] bool stopped() const { return !ready && !running && !state_unknown; }
  [[nodiscard]] bool failed() const { return api != nullptr && api->phase == Phase::kFailed; }
  // Of the write that finished it in the API. Nothing if the API lacks it.
  [[nodiscard]] std::optional<std::uint64_t> phase_version() const {
    return api == nullptr ? std::nullopt : std::optional(api->phase_version);
  }
  // Once its first sandbox has been removed, a pod may be of any age.
  [[nodiscard]] bool began_since(base::Time time) const {
    return has_first_sandbox && created_at >= time;
  }
};

struct PodIndex {
  std::vector<Namespace> namespaces;
  std::vector<Pod> pods;
  PerList<std::vector<Index>> pod_of;  // kNone for items without Kubernetes labels.
  PerList<Groups> of_pod;
  Groups containers_of_sandbox;
};

PodIndex IndexPods(const Observation& observation);

// The pod is live in the API, and neither the runtime nor the API knows of any container of it.
bool Unstarted(const PodIndex& index, Index pod);

}  // namespace guard
