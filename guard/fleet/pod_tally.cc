#include "guard/fleet/pod_tally.h"

#include <algorithm>

namespace guard::fleet {
namespace {

constexpr std::size_t kCausesOfNode = 3;
constexpr std::size_t kCausesOfCluster = 10;

std::uint32_t RecordsOf(const PodShape& pod) {
  std::uint32_t records = 0;
  for (const ContainerShape& each : pod.containers) records += each.records;
  return records;
}

}  // namespace

PodTally::PodTally(std::vector<NodeEstimate>& nodes)
    : nodes_(nodes), shares_of_(nodes.size()), rejected_(nodes.size()) {
  for (std::size_t i = 0; i < nodes.size(); ++i) by_name_[nodes[i].node.name] = i;
}

void PodTally::Add(const kube::ShapedPod& pod) {
  const auto found = by_name_.find(pod.node);
  if (found == by_name_.end()) return;
  NodeEstimate& node = nodes_[found->second];
  if (pod.finished && !pod.deleting) ++node.terminated_pods;
  if (pod.rejection && !pod.deleting) {
    rejected_[found->second].Add(pod.pod_namespace, pod.name, pod.owner, *pod.rejection,
                                 base::ParseTime(pod.created_at).value_or(base::Time()));
  }
  if (!pod.in_runtime) return;
  if (!pod.finished) ++node.live_pods;
  node.guarded = node.guarded || pod.is_ready_guard;
  node.dead_items += RecordsOf(pod.shape) - (pod.finished ? 0 : pod.lasting_containers);
  const Weight weight = WeighPod(pod.shape, RuntimeOf(node.node));
  const bool bare = pod.owner.kind.empty();
  Share share{.pod_namespace = Shared(pod.pod_namespace),
              .pod = Copy(pod.name),
              .owner_kind = bare ? "Pod" : Shared(pod.owner.kind),
              .life = pod.finished ? Share::Life::kFinished : Share::Life::kLive};
  share.owner_name = bare ? share.pod : Shared(pod.owner.name);
  for (const ListKind list : kLists) {
    share.list = list;
    share.bytes = weight.bytes[list];
    // The API's times are all in UTC, so they sort as text.
    share.recent_bytes = pod.created_at > recent_ ? share.bytes : 0;
    share.heaviest = weight.heaviest[list];
    share.heaviest.key = Shared(share.heaviest.key);
    share.items = list == ListKind::kSandboxes ? 1 : RecordsOf(pod.shape);
    share.earlier_runs = list == ListKind::kSandboxes ? 0 : pod.restarts;
    node.bytes[list] += share.bytes;
    node.items[list] += share.items;
    if (share.bytes == 0) continue;
    node.item_bytes[list].push_back(static_cast<std::uint32_t>(share.bytes / share.items));
    shares_of_[found->second].push_back(&shares_.emplace_back(share));
  }
}

void PodTally::Forget(const std::string& name) {
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (!name.empty() && nodes_[i].node.name != name) continue;
    nodes_[i] = {.node = std::move(nodes_[i].node)};
    shares_of_[i].clear();
    rejected_[i] = {};
  }
  if (name.empty()) shares_.clear();
}

void PodTally::FitTo(const NodeEstimate& measured) {
  std::vector<Share*>& shares = shares_of_[by_name_.at(measured.node.name)];
  Sizes live;
  Sizes finished;
  for (const Share* each : shares)
    (each->life == Share::Life::kLive ? live : finished)[each->list] += each->bytes;
  for (Share* each : shares) {
    const ListKind list = each->list;
    const std::uint64_t left = measured.bytes[list] - std::min(live[list], measured.bytes[list]);
    if (each->life == Share::Life::kLive || left >= finished[list]) continue;
    each->bytes =
        static_cast<std::uint64_t>(static_cast<double>(each->bytes) * static_cast<double>(left) /
                                   static_cast<double>(finished[list]));
    each->recent_bytes = std::min(each->recent_bytes, each->bytes);
  }
  std::erase_if(shares, [](const Share* each) { return each->bytes == 0; });
}

void PodTally::SetCauses() {
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    nodes_[i].causes = FindCauses(shares_of_[i], kCausesOfNode);
    nodes_[i].storms = rejected_[i].Storms(std::chrono::system_clock::now());
  }
}

// What fills a few nodes would be lost among the DaemonSets of all the others.
void PodTally::SetCausesOfCluster(Survey& survey) {
  const auto urgency = [](const NodeEstimate& each) {
    return std::pair(each.at_risk(), each.needs_attention());
  };
  std::vector<const Share*> all;
  for (const NodeEstimate& each : survey.nodes) {
    if (urgency(each) != urgency(survey.nodes.front())) break;
    const std::vector<Share*>& shares = shares_of_[by_name_.at(each.node.name)];
    all.insert(all.end(), shares.begin(), shares.end());
    for (const ListKind list : kLists) survey.bytes_of_causes[list] += each.bytes[list];
  }
  survey.causes = FindCauses(all, kCausesOfCluster);
}

std::string_view PodTally::Copy(std::string_view text) {
  char* copy = static_cast<char*>(arena_.allocate(text.size(), 1));
  std::ranges::copy(text, copy);
  return {copy, text.size()};
}

std::string_view PodTally::Shared(std::string_view text) {
  const auto found = texts_.find(text);
  return found != texts_.end() ? *found : *texts_.insert(Copy(text)).first;
}

}  // namespace guard::fleet
