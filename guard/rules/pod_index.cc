#include "guard/rules/pod_index.h"

#include <algorithm>
#include <numeric>

namespace guard {
namespace {

using cri::ContainerState;
using cri::SandboxState;

void Note(Pod& pod, SandboxState state) {
  pod.ready = pod.ready || state == SandboxState::kReady;
  pod.state_unknown = pod.state_unknown || state == SandboxState::kUnknown;
}

void Note(Pod& pod, ContainerState state) {
  pod.running = pod.running || state == ContainerState::kRunning;
  pod.exited = pod.exited || state == ContainerState::kExited;
  pod.state_unknown = pod.state_unknown || state == ContainerState::kUnknown;
}

class Indexer {
 public:
  explicit Indexer(const Observation& observation)
      : api_pods_(*observation.api.pods),
        node_(observation.api.node.name),
        containers_(observation.runtime.containers.items),
        sandboxes_(observation.runtime.sandboxes.items) {
    pods_.reserve(sandboxes_.size());
    sandbox_ids_.reserve(sandboxes_.size());
    index_.pods.reserve(sandboxes_.size());
  }

  PodIndex Run() {
    for (const cri::Sandbox& sandbox : sandboxes_) Add(sandbox);
    for (const cri::Container& container : containers_) Add(container);
    // An unlabelled sandbox is never touched, but the kubelet counts it as its pod's.
    for (const cri::Sandbox& sandbox : sandboxes_) {
      if (sandbox.labelled) continue;
      const auto pod = pods_.find(sandbox.pod_uid);
      if (pod != pods_.end()) Note(index_.pods[pod->second], sandbox.state);
    }
    index_.of_pod.containers = Groups(index_.pod_of.containers, index_.pods.size());
    index_.of_pod.sandboxes = Groups(index_.pod_of.sandboxes, index_.pods.size());
    index_.containers_of_sandbox = Groups(sandbox_of_container_, sandboxes_.size());
    for (Index pod = 0; pod < index_.pods.size(); ++pod) {
      if (SandboxesLost(pod)) index_.pods[pod].from_api = NotStatic(index_.pods[pod]);
    }
    return std::move(index_);
  }

 private:
  [[nodiscard]] bool SandboxesLost(Index pod) const {
    return index_.of_pod.sandboxes[pod].empty() &&
           std::ranges::all_of(index_.of_pod.containers[pod],
                               [&](Index i) { return sandbox_of_container_[i] == kNone; });
  }

  // The kubelet ends a static pod's name with the node's, and gives it a hash for a UID.
  // This is for a pod whose sandboxes are lost. Otherwise their annotation of the source decides.
  // Labels are no proof, because CRI-O adds them to every sandbox.
  [[nodiscard]] bool NotStatic(const Pod& pod) const {
    constexpr std::size_t kUuidLength = 36;
    if (pod.api != nullptr) return !pod.api->mirror;
    return !node_.empty() && !pod.name.ends_with(node_) && pod.uid.size() == kUuidLength &&
           std::ranges::count(pod.uid, '-') == 4;
  }

  Index NamespaceOf(std::string_view name) {
    const auto [entry, added] = namespaces_.try_emplace(name, index_.namespaces.size());
    if (added) index_.namespaces.push_back({.name = name, .bytes = {}});
    return entry->second;
  }

  template <typename Item>
  Index PodOf(const Item& item) {
    if (!item.labelled) return kNone;
    const auto [entry, added] = pods_.try_emplace(item.pod_uid, index_.pods.size());
    if (added) {
      Pod& pod = index_.pods.emplace_back();
      pod.uid = item.pod_uid;
      pod.name = item.pod_name;
      pod.pod_namespace = NamespaceOf(item.pod_namespace);
      pod.from_api = std::is_same_v<Item, cri::Sandbox>;
      if (const auto api = api_pods_.find(item.pod_uid); api != api_pods_.end()) {
        pod.api = &api->second;
        pod.keep = pod.api->keep;
        if (pod.api->finished() && pod.api->finished_at) pod.ended_at = pod.api->age_start();
      }
    }
    return entry->second;
  }

  template <typename Item>
  void Charge(const Item& item, Index owner, ListKind list) {
    if (owner == kNone) {
      const Index unowned = NamespaceOf(item.pod_namespace);
      index_.namespaces[unowned].bytes[list] += item.bytes;
      return;
    }
    Pod& pod = index_.pods[owner];
    Note(pod, item.state);
    pod.created_at = std::min(pod.created_at, item.created_at);
    pod.last_created_at = std::max(pod.last_created_at, item.created_at);
    pod.bytes[list] += item.bytes;
    index_.namespaces[pod.pod_namespace].bytes[list] += item.bytes;
  }

  void Add(const cri::Sandbox& sandbox) {
    sandbox_ids_.try_emplace(sandbox.id, index_.pod_of.sandboxes.size());
    const Index owner = index_.pod_of.sandboxes.emplace_back(PodOf(sandbox));
    Charge(sandbox, owner, ListKind::kSandboxes);
    if (owner == kNone) return;
    Pod& pod = index_.pods[owner];
    pod.from_api = pod.from_api && sandbox.from_api;
    pod.keep = pod.keep || sandbox.keep;
    pod.has_first_sandbox = pod.has_first_sandbox || sandbox.attempt == 0;
  }

  void Add(const cri::Container& container) {
    const auto found = sandbox_ids_.find(container.sandbox_id);
    const Index sandbox = found == sandbox_ids_.end() ? kNone : found->second;
    sandbox_of_container_.push_back(sandbox);
    const Index host = sandbox == kNone ? kNone : index_.pod_of.sandboxes[sandbox];
    const bool at_home =
        host != kNone && container.labelled && index_.pods[host].uid == container.pod_uid;
    const Index owner = index_.pod_of.containers.emplace_back(at_home ? host : PodOf(container));
    Charge(container, owner, ListKind::kContainers);
    if (at_home || sandbox == kNone) return;
    // Labels and sandbox disagree on whose container this is: either one's life keeps the other.
    if (host != kNone) Note(index_.pods[host], container.state);
    if (owner != kNone) Note(index_.pods[owner], sandboxes_[sandbox].state);
  }

  const ApiPods& api_pods_;
  std::string_view node_;
  std::span<const cri::Container> containers_;
  std::span<const cri::Sandbox> sandboxes_;
  TextMap<std::string_view, Index> namespaces_;
  TextMap<std::string_view, Index> pods_;
  TextMap<std::string_view, Index> sandbox_ids_;
  std::vector<Index> sandbox_of_container_;
  PodIndex index_;
};

}  // namespace

Groups::Groups(std::span<const Index> group_of, std::size_t groups) : starts_(groups + 1) {
  for (const Index group : group_of) {
    if (group != kNone) ++starts_[group];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  members_.resize(starts_.back());
  for (auto item = static_cast<Index>(group_of.size()); item-- > 0;) {
    if (group_of[item] != kNone) members_[--starts_[group_of[item]]] = item;
  }
}

PodIndex IndexPods(const Observation& observation) { return Indexer(observation).Run(); }

bool Unstarted(const PodIndex& index, Index pod) {
  const Pod& it = index.pods[pod];
  return it.from_api && it.api != nullptr && it.api->phase == Phase::kPending &&
         !it.api->had_container && !it.state_unknown && index.of_pod.containers[pod].empty() &&
         std::ranges::all_of(index.of_pod.sandboxes[pod],
                             [&](Index i) { return index.containers_of_sandbox[i].empty(); });
}

}  // namespace guard
