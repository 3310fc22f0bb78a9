// The scan and the plan, beside the generated parser and memcpy. It ends with their ratios.
//
// The reply is 16.3 MB of ordinary containers with distinct ids and names. The parser is generated
// from the list's published definition, which has maps. Each figure is the median of nine runs.
//
// docs/performance.md has the main results. The scan makes 17 allocations, and takes 1.8 times as
// long as memcpy (target 4). Ten times the containers take 11.1 times the time if all are in one
// pod, and 15.0 if each has a pod and namespace of its own; both take 9.6 times the memory. What is
// beyond ten times is cache misses in hash lookups: their keys are in the reply, which is five
// times the size of the cache.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <malloc.h>

#include <cstring>
#include <map>

#include "bench/heap_meter.h"
#include "bench/synthetic_node.h"
#include "cri/scan.h"
#include "guard/plan/plan.h"
#include "tests/lab/cri.pb.h"
#include "tests/support/oracle.h"

namespace guard::bench {
namespace {

// These many ordinary containers make 16 MiB.
constexpr int kContainers = 20'000;
// gRPC hands a reply over in HTTP/2 frames.
constexpr std::size_t kFrame = 16'384;

const SyntheticNode& Node(int containers = kContainers, Shape shape = Shape::kTenAPod) {
  static std::map<std::pair<int, Shape>, SyntheticNode> nodes;
  if (!nodes.contains({containers, shape}))
    nodes[{containers, shape}] = MakeNode(containers, shape);
  return nodes.at({containers, shape});
}

void Copy(benchmark::State& state) {
  const std::string& reply = Node().containers;
  std::string copy(reply.size(), '\0');
  while (state.KeepRunning()) {
    std::memcpy(copy.data(), reply.data(), reply.size());
    benchmark::DoNotOptimize(copy);
  }
  state.SetLabel(fmt::format("{} bytes", reply.size()));
}

void Parse(benchmark::State& state) {
  const std::string& reply = Node().containers;
  while (state.KeepRunning())
    benchmark::DoNotOptimize(lab::ListContainersResponse().ParseFromString(reply));
}

void Scan(benchmark::State& state) {
  const auto chunks = testing::Chunks(Node().containers, kFrame);
  while (state.KeepRunning()) benchmark::DoNotOptimize(cri::Scan<cri::Container>(chunks));
  state.counters["allocations"] = static_cast<double>(
      MeasureHeap([&] { cri::Scan<cri::Container>(chunks).IgnoreError(); }).allocations);
}

// From both replies' bytes to a plan that takes the fuller list from 100% to 50%.
void ScanAndPlan(const SyntheticNode& node) {
  Observation observation{
      .runtime = {*cri::Scan<cri::Container>(testing::Chunks(node.containers, kFrame)),
                  *cri::Scan<cri::Sandbox>(testing::Chunks(node.sandboxes, kFrame))},
      .api = node.api,
      .machine = {.boot_id = node.api.node.boot_id},
      .limit_bytes = node.containers.size() - 1};
  const Plan plan = MakePlan(std::move(observation), {});
  if (plan.steps.size() < plan.lists.containers.items / 3) std::abort();
}

void Planning(benchmark::State& state, int containers, Shape shape) {
  const SyntheticNode& node = Node(containers, shape);
  while (state.KeepRunning()) ScanAndPlan(node);
  state.counters["peak"] = static_cast<double>(MeasureHeap([&] { ScanAndPlan(node); }).peak_bytes);
}

class Ratios final : public benchmark::ConsoleReporter {
 public:
  Ratios() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name != "median") continue;
      ConsoleReporter::ReportRuns({run});
      const std::string& name = run.run_name.function_name;
      figures_[name] = run.GetAdjustedCPUTime();
      if (run.counters.contains("peak")) figures_[name + " memory"] = run.counters.at("peak");
    }
  }

  void Print(const std::string& a, const std::string& b, std::string_view target) const {
    if (!figures_.contains(a) || !figures_.contains(b)) return;
    fmt::print("{:<72} {:6.1f}   {}\n", a + " / " + b, figures_.at(a) / figures_.at(b), target);
  }

 private:
  std::map<std::string, double> figures_;
};

void BesideTheParser() {
  benchmark::RegisterBenchmark("memcpy", Copy);
  benchmark::RegisterBenchmark("parser", Parse);
  benchmark::RegisterBenchmark("scan", Scan);
  benchmark::RegisterBenchmark("plan", Planning, kContainers, Shape::kTenAPod);
  Ratios ratios;
  benchmark::RunSpecifiedBenchmarks(&ratios);
  ratios.Print("parser", "scan", "target: at least 40");
  ratios.Print("scan", "memcpy", "target: at most 4");
  ratios.Print("parser", "plan", "target: at least 6");
}

void AtTenTimesTheSize() {
  const std::map<std::string, Shape> shapes{
      {"", Shape::kTenAPod}, {"-one-pod", Shape::kOnePod}, {"-namespaces", Shape::kOneANamespace}};
  for (const auto& [name, shape] : shapes) {
    benchmark::RegisterBenchmark(("plan" + name).c_str(), Planning, kContainers, shape);
    benchmark::RegisterBenchmark(("plan-200k" + name).c_str(), Planning, 10 * kContainers, shape);
  }
  Ratios ratios;
  benchmark::RunSpecifiedBenchmarks(&ratios);
  for (const auto& [name, shape] : shapes) {
    ratios.Print("plan-200k" + name, "plan" + name, "target: at most 20");
    ratios.Print("plan-200k" + name + " memory", "plan" + name + " memory", "target: at most 11");
  }
}

}  // namespace
}  // namespace guard::bench

int main(int argc, char** argv) {
  // Otherwise glibc keeps the small cases' memory between iterations, and returns the large ones'.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  // Taken in turns, the two sides of a ratio share the machine's slow spells.
  std::vector<std::string> arguments{argv[0], "--benchmark_repetitions=9",
                                     "--benchmark_enable_random_interleaving"};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  std::vector<char*> words;
  words.reserve(arguments.size());
  for (std::string& each : arguments) words.push_back(each.data());
  int count = static_cast<int>(words.size());
  benchmark::Initialize(&count, words.data());
  benchmark::SetDefaultTimeUnit(benchmark::kMillisecond);
  // First, because the large nodes leave a heap in which the parser is three times as slow.
  guard::bench::BesideTheParser();
  benchmark::ClearRegisteredBenchmarks();
  guard::bench::AtTenTimesTheSize();
}
