#include "guard/fleet/survey.h"

#include <algorithm>

#include "base/threads.h"
#include "guard/fleet/kubelet_metrics.h"
#include "guard/fleet/pod_tally.h"
#include "guard/kube/node_fields.h"
#include "guard/kube/paging.h"

namespace guard::fleet {
namespace {

// A list that expires half-way starts again, so `forget` is called before each try.
absl::Status ReadWholeList(kube::Client& client, const kube::ListRequest& request,
                           kube::JsonVisitor& items, const std::function<void()>& forget) {
  using namespace std::chrono_literals;
  const auto read = [&] {
    forget();
    return kube::ReadPages(client, request, items).status();
  };
  base::Clock clock;
  base::RetryBudget when_expired{.left = 2};
  return base::Retry(clock, {}, when_expired, read, [](const absl::Status& status) {
    return absl::IsOutOfRange(status) ? std::optional(0s) : std::nullopt;
  });
}

absl::Status ReadPods(kube::Client& client, bool selected, const Survey& survey, PodTally& tally) {
  // Each list makes the API server look at every pod, so only a few nodes are worth one each.
  constexpr std::size_t kFewNodes = 10;
  std::vector<std::string> names{""};
  if (survey.nodes.empty() || (selected && survey.nodes.size() <= kFewNodes)) {
    names.clear();
    for (const NodeEstimate& each : survey.nodes) names.push_back(each.node.name);
  }
  for (const std::string& name : names) {
    kube::ShapeFields pods("/items", [&](const kube::ShapedPod& pod) { tally.Add(pod); });
    const std::string query =
        name.empty() ? "" : "?fieldSelector=" + kube::UrlEscape("spec.nodeName=" + name);
    RETURN_IF_ERROR(
        ReadWholeList(client, {"/api/v1/pods" + query, "PodList", "list pods in all namespaces"},
                      pods, [&] { tally.Forget(name); }));
  }
  return absl::OkStatus();
}

// `node` has its estimate.
void TakeMeasurementAndLimits(const Settings& settings, NodeEstimate& node) {
  // A guard that has died, or has lost the API, leaves its condition behind.
  const auto written_within = [&](base::Duration time) {
    const base::Time now = std::chrono::system_clock::now();
    return node.node.guard_heartbeat > now - time && node.node.guard_heartbeat < now + time;
  };
  node.bytes_of_pods = node.bytes;
  const Policy& policy = settings.policy;
  if (written_within(3 * kConditionHeartbeat)) {
    node.guarded = true;
  } else {
    node.node.guard_condition.reset();
  }
  node.limit = settings.message_limit;
  if (!policy.budget_by_default || RuntimeOf(node.node) != RuntimeKind::kDocker)
    node.budget = policy.max_dead_containers;
  node.terminated_threshold =
      policy.terminated_threshold ? policy.terminated_threshold : node.node.pod_capacity;
  // The minute is for its cycle, and for the difference between its clock and ours.
  const std::optional<Measurement>& measurement = node.node.measurement;
  if (!measurement || !written_within(kConditionHeartbeat + std::chrono::minutes(1))) return;
  node.measured = true;
  node.bytes = measurement->bytes;
  node.limit = measurement->limit;
  node.dead_items = measurement->dead_items;
  node.budget = measurement->budget;
  node.terminated_threshold = measurement->terminated_threshold;
}

void AddKubeletMetrics(const KubeletMetrics& metrics, NodeEstimate& node) {
  // A kubelet lists once a second. The rest is for the difference between its clock and ours.
  constexpr std::chrono::seconds kLongestPause{30};
  constexpr Sizes kPlainItem{.containers = 720, .sandboxes = 400};
  const auto beyond = [](std::uint64_t counted, std::uint64_t known) {
    constexpr std::uint64_t kComingAndGoing = 5;
    return counted > known + kComingAndGoing ? counted - known : 0;
  };
  // A stale count is what a kubelet removed between its last two lists, which is never a pile. It
  // can be stale only if no pod has an exited container.
  constexpr std::uint64_t kMostStale = 200;
  const bool stale = node.dead_items == 0 && metrics.exited <= kMostStale;
  // One heavy pod must not make all the others heavy.
  const auto typical = [&](ListKind list) {
    std::vector<std::uint32_t>& sizes = node.item_bytes[list];
    if (sizes.size() < 3) return kPlainItem[list];
    std::ranges::sort(sizes);
    return std::uint64_t{sizes[(sizes.size() - 1) / 2]};
  };
  const Sizes extra{beyond(metrics.running + (stale ? 0 : metrics.exited), node.items.containers),
                    beyond(metrics.ready_sandboxes, node.live_pods)};
  node.left_behind = extra.containers;
  node.dead_items += extra.containers;
  for (const ListKind list : kLists) {
    node.bytes[list] += extra[list] * typical(list);
    node.items[list] += extra[list];
  }
  if (metrics.list_errors > 0 && metrics.listed_at &&
      *metrics.listed_at + kLongestPause < std::chrono::system_clock::now()) {
    node.blind = true;
  }
}

// A reply of metrics is as long as fifty pods, so only the worst nodes are asked.
void AskKubelets(kube::Client& client, std::size_t count, Survey& survey) {
  constexpr std::size_t kAtOnce = 8;
  std::vector<NodeEstimate*> estimated;
  for (NodeEstimate& each : survey.nodes) {
    if (!each.measured) estimated.push_back(&each);
  }
  count = std::min(count, estimated.size());
  std::vector<absl::Status> failures(count);
  std::atomic<std::size_t> failed = 0;
  std::atomic<std::size_t> answered = 0;
  base::ParallelFor(count, kAtOnce, [&](std::size_t i) {
    // Where the first all fail, a missing right or route fails the rest too.
    if (answered == 0 && failed >= kAtOnce) return;
    const absl::StatusOr<KubeletMetrics> metrics =
        ReadKubeletMetrics(client, estimated[i]->node.name);
    ++(metrics.ok() ? answered : failed);
    failures[i] = metrics.status();
    if (metrics.ok()) AddKubeletMetrics(*metrics, *estimated[i]);
  });
  if (answered == estimated.size()) return;
  std::string note = fmt::format(
      "The API server does not show what deleted pods left behind. The kubelet's metrics do, and "
      "were read for {} of {}.",
      answered.load(), base::Count(estimated.size(), "estimated node"));
  const auto failure = std::ranges::find_if_not(failures, &absl::Status::ok);
  note += failure == failures.end() ? " Raise --kubelet-metrics to read more."
                                    : fmt::format(" The first error: {}.", base::Message(*failure));
  survey.notes.push_back(std::move(note));
}

// A list that is at risk goes first. Below that, it is the piles that cost a node.
auto Badness(const NodeEstimate& node) {
  const auto ratio = [](std::uint64_t count, std::uint64_t most) {
    return static_cast<double>(count) / static_cast<double>(std::max<std::uint64_t>(most, 1));
  };
  const double fullness = ratio(node.bytes[Fuller(node.bytes)], node.limit);
  const double excess = std::max(
      node.over_budget() ? ratio(node.dead_items, node.budget.value_or(0)) : 0,
      node.over_threshold() ? ratio(node.terminated_pods, node.terminated_threshold.value_or(0))
                            : 0);
  return std::tuple(node.blind, node.level, node.in_storm(), node.at_risk() ? fullness : 0, excess,
                    fullness, node.terminated_pods);
}

void Rank(Survey& survey, const Policy& policy) {
  for (NodeEstimate& each : survey.nodes) {
    const std::string condition = each.node.guard_condition.value_or("");
    each.blind =
        each.blind || each.node.pleg == Pleg::kUnhealthy || condition == "CRIListOverLimit";
    each.level = LevelOf(each.bytes, WatermarksFor(each.limit, policy));
    if (condition == "CRIListOverLimit") each.level = Level::kOver;
    if (condition == "CRIListNearLimit" && each.level == Level::kOk) each.level = Level::kHigh;
  }
  std::ranges::sort(survey.nodes, [](const NodeEstimate& a, const NodeEstimate& b) {
    const auto of_a = Badness(a);
    const auto of_b = Badness(b);
    return of_a != of_b ? of_a > of_b : a.node.name < b.node.name;
  });
}

}  // namespace

absl::StatusOr<Survey> SurveyFleet(kube::Client& client, const Settings& settings) {
  const std::string& selector = settings.selector;
  Survey survey;
  kube::NodeFields nodes("/items",
                         [&](ApiNode node) { survey.nodes.push_back({std::move(node)}); });
  const std::string query = selector.empty() ? "" : "?labelSelector=" + kube::UrlEscape(selector);
  RETURN_IF_ERROR(ReadWholeList(client, {"/api/v1/nodes" + query, "NodeList", "list nodes"}, nodes,
                                [&] { survey.nodes.clear(); }));
  if (survey.nodes.empty() && !selector.empty())
    return base::Invalid("no node has the labels '{}'. See: kubectl get nodes --show-labels",
                         selector);
  PodTally tally(survey.nodes);
  RETURN_IF_ERROR(ReadPods(client, !selector.empty(), survey, tally));
  for (NodeEstimate& each : survey.nodes) {
    TakeMeasurementAndLimits(settings, each);
    if (each.measured) tally.FitTo(each);
  }
  tally.SetCauses();
  Rank(survey, settings.policy);
  AskKubelets(client, settings.fleet.kubelets_asked, survey);
  Rank(survey, settings.policy);
  tally.SetCausesOfCluster(survey);
  return survey;
}

}  // namespace guard::fleet
