// The scan and the plan, beside the generated parser and memcpy. It ends with their ratios.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <cstring>
#include <map>

#include "bench/synthetic_node.h"
#include "bench/upstream.pb.h"
#include "cri/scan.h"
#include "guard/core/plan.h"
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

template <typename Response>
void Parse(benchmark::State& state) {
  const std::string& reply = Node().containers;
  while (state.KeepRunning()) benchmark::DoNotOptimize(Response().ParseFromString(reply));
}

void Scan(benchmark::State& state) {
  const auto chunks = testing::Chunks(Node().containers, kFrame);
  while (state.KeepRunning()) benchmark::DoNotOptimize(cri::Scan<cri::Container>(chunks));
}

class Ratios final : public benchmark::ConsoleReporter {
 public:
  Ratios() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    ConsoleReporter::ReportRuns(runs);
    for (const Run& run : runs) times_[run.run_name.function_name] = run.GetAdjustedCPUTime();
  }

  void Print(const std::string& a, const std::string& b, std::string_view target) const {
    if (!times_.contains(a) || !times_.contains(b)) return;
    fmt::print("{:<52} {:6.1f}   {}\n", a + " / " + b, times_.at(a) / times_.at(b), target);
  }

 private:
  std::map<std::string, double> times_;
};

}  // namespace
}  // namespace guard::bench

int main(int argc, char** argv) {
  using namespace guard::bench;  // NOLINT(google-build-using-namespace)
  benchmark::Initialize(&argc, argv);
  benchmark::SetDefaultTimeUnit(benchmark::kMillisecond);
  benchmark::RegisterBenchmark("memcpy", Copy);
  benchmark::RegisterBenchmark("parser", Parse<upstream::ListContainersResponse>);
  benchmark::RegisterBenchmark("parser-without-maps", Parse<runtime::v1::ListContainersResponse>);
  benchmark::RegisterBenchmark("scan", Scan);
  Ratios ratios;
  benchmark::RunSpecifiedBenchmarks(&ratios);
  fmt::print("\n");
  ratios.Print("parser", "scan", "target: at least 40");
  ratios.Print("parser-without-maps", "scan", "");
  ratios.Print("scan", "memcpy", "target: at most 4");
}
