#include "bench/synthetic_node.h"

#include <fmt/core.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <vector>

#include "tests/support/dice.h"

namespace guard::bench {
namespace {

using protozero::pbf_writer;
using Entries = std::vector<std::pair<std::string, std::string>>;

constexpr std::int64_t kStart = 1'790'000'000'000'000'000;

// Go writes a map's entries, and containerd its items, in no particular order.
template <typename T>
void Shuffle(std::vector<T>& items, testing::Dice& dice) {
  std::shuffle(items.begin(), items.end(), std::minstd_rand(dice.Any()));
}

void AddMap(pbf_writer& item, std::uint32_t field, Entries entries, testing::Dice& dice) {
  Shuffle(entries, dice);
  for (const auto& [key, value] : entries) {
    pbf_writer entry(item, field);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }
}

Entries PodLabels(const ApiPod& pod) {
  return {{"io.kubernetes.pod.name", pod.name},
          {"io.kubernetes.pod.namespace", pod.pod_namespace},
          {"io.kubernetes.pod.uid", pod.uid}};
}

std::string Sandbox(const std::string& id, const ApiPod& pod, int serial, testing::Dice& dice) {
  std::string bytes;
  pbf_writer item(bytes);
  item.add_string(1, id);
  {
    pbf_writer metadata(item, 2);
    metadata.add_string(1, pod.name);
    metadata.add_string(2, pod.uid);
    metadata.add_string(3, pod.pod_namespace);
  }
  item.add_enum(3, 1);
  item.add_int64(4, kStart + serial);
  AddMap(item, 5, PodLabels(pod), dice);
  AddMap(item, 6,
         {{"kubernetes.io/config.seen", "2026-09-21T14:13:20.123456789Z"},
          {"kubernetes.io/config.source", "api"}},
         dice);
  return bytes;
}

std::string Container(const std::string& sandbox, const ApiPod& pod, int serial,
                      testing::Dice& dice) {
  const std::string name = fmt::format("step-{}", dice.Hex(8));
  const std::string digest = "sha256:" + std::string(64, 'e');
  std::string bytes;
  pbf_writer item(bytes);
  item.add_string(1, dice.Hex(64));
  item.add_string(2, sandbox);
  pbf_writer(item, 3).add_string(1, name);
  {
    pbf_writer image(item, 4);
    image.add_string(1, digest);
    image.add_string(18, "example.invalid/team/builder:1.24.3");
  }
  item.add_string(5, digest);
  item.add_enum(6, 2);
  item.add_int64(7, kStart + serial);
  Entries labels = PodLabels(pod);
  labels.emplace_back("io.kubernetes.container.name", name);
  AddMap(item, 8, labels, dice);
  AddMap(item, 9,
         {{"io.kubernetes.container.hash", dice.Hex(8)},
          {"io.kubernetes.container.restartCount", "0"},
          {"io.kubernetes.container.terminationMessagePath", "/dev/termination-log"},
          {"io.kubernetes.container.terminationMessagePolicy", "File"},
          {"io.kubernetes.pod.terminationGracePeriod", "30"}},
         dice);
  return bytes;
}

std::string Reply(std::vector<std::string> items, testing::Dice& dice) {
  Shuffle(items, dice);
  std::string reply;
  for (const std::string& item : items) pbf_writer(reply).add_string(1, item);
  return reply;
}

}  // namespace

SyntheticNode MakeNode(int containers, Shape shape) {
  testing::Dice dice(1);
  int per_pod = 10;
  if (shape != Shape::kTenAPod) per_pod = shape == Shape::kOnePod ? containers : 1;
  const auto pods = std::make_shared<ApiPods>();
  std::vector<std::string> container_items;
  std::vector<std::string> sandbox_items;
  for (int first = 0; first < containers; first += per_pod) {
    const ApiPod pod{
        .uid = dice.Hex(36),
        .name = fmt::format("build-pipeline-{}", dice.Hex(10)),
        .pod_namespace = fmt::format("team-{}", shape == Shape::kTenAPod ? first % 7 : first),
        .phase = Phase::kSucceeded,
        .finished_at = base::Time(base::Duration(kStart + first + per_pod)),
        .phase_writer = PhaseWriter::kKubelet};
    (*pods)[pod.uid] = pod;
    const std::string id = dice.Hex(64);
    sandbox_items.push_back(Sandbox(id, pod, first, dice));
    for (int i = 0; i < per_pod; ++i)
      container_items.push_back(Container(id, pod, first + i, dice));
  }
  return {Reply(std::move(container_items), dice),
          Reply(std::move(sandbox_items), dice),
          {.problem = "", .fresh = true, .node = {"node", "boot", 110}, .pods = pods}};
}

}  // namespace guard::bench
