#include "cri/reader.h"

#include <gtest/gtest.h>

#include "tests/support/dice.h"
#include "tests/support/memory_runtime.h"
#include "tests/support/scene.h"
#include "tests/support/test_clock.h"

namespace guard::testing {
namespace {

class Reading : public ::testing::Test {
 protected:
  // 1,200 containers of 1,000 bytes in `pods` pods, under a limit of 1,000,000.
  void Flood(int pods, int names) {
    Dice dice(7);
    for (int i = 0; i < 1200; ++i) {
      if (i % (1200 / pods) == 0) {
        auto& sandbox = scene.Sandbox(fmt::format("p{}", i), SandboxState::kNotReady);
        runtime.sandboxes[sandbox.id = scene.Keep(dice.Hex(64))] = sandbox;
      }
      auto& container = scene.Container(fmt::format("c{}", i % names), ContainerState::kExited);
      container.id = scene.Keep(dice.Hex(64));
      runtime.containers[container.id] = container;
    }
    runtime.limit = 1'000'000;
  }

  absl::StatusOr<cri::Snapshot> Read() {
    ASSIGN_OR_RETURN(cri::Reading reading, cri::Read(runtime, clock, 1U << 27, memory));
    memory = reading.memory;
    return reading.snapshot;
  }

  void ExpectWhole() {
    const auto snapshot = Read();
    ASSERT_TRUE(snapshot.ok()) << snapshot.status();
    EXPECT_TRUE(snapshot->containers.complete);
    EXPECT_EQ(snapshot->containers.bytes, 1000 * runtime.containers.size());
    ASSERT_EQ(snapshot->containers.items.size(), runtime.containers.size());
    for (const cri::Container& item : snapshot->containers.items) {
      ASSERT_TRUE(item == runtime.containers.at(item.id)) << item.id;
    }
  }

  Scene scene;
  TestClock clock;
  MemoryRuntime runtime;
  cri::ReadMemory memory;
};

TEST_F(Reading, GzipNeedsNoWalk) {
  Flood(100, 12);
  runtime.has_gzip = true;
  ExpectWhole();
  EXPECT_EQ(runtime.status_calls, 0);
  EXPECT_EQ(memory.runtime_limit, 1'000'000U);
}

TEST_F(Reading, SharedNamesNeedOnlySamples) {
  Flood(100, 4);
  ExpectWhole();
  EXPECT_LT(runtime.status_calls, 300);
}

TEST_F(Reading, OneNameInEveryPodIsWalkedWithFewListCalls) {
  Flood(1200, 1);
  ExpectWhole();
  EXPECT_LT(runtime.list_calls, 70);
}

TEST_F(Reading, DistinctNamesInOnePodAreWalked) {
  Flood(1, 1200);
  ExpectWhole();
}

TEST_F(Reading, AForeignContainerThatOnlyTheWalkFindsIsInItsOwnSandbox) {
  Flood(1200, 1);
  int count = 0;
  for (auto& [id, container] : runtime.containers) {
    if (++count % 100 != 0) continue;
    container.labelled = false;
    container.pod_uid = container.pod_namespace = "";
  }
  ExpectWhole();
}

TEST_F(Reading, AStuckNodeIsWalkedOnceEvenIfWeRemoveSome) {
  Flood(1200, 1);
  ExpectWhole();
  runtime.status_calls = 0;
  ExpectWhole();
  memory = cri::Without(memory, {runtime.containers.begin()->first});
  runtime.containers.erase(runtime.containers.begin());
  ExpectWhole();
  EXPECT_EQ(runtime.status_calls, 0);
}

TEST_F(Reading, AnItemOfTheSameSizeInAnothersPlaceIsFoundWithinTenMinutes) {
  Flood(1200, 1);
  ExpectWhole();
  auto swapped = runtime.containers.extract(runtime.containers.begin());
  swapped.key() = swapped.mapped().id = scene.Keep(std::string(64, 'f'));
  runtime.containers.insert(std::move(swapped));
  clock.Pass(std::chrono::minutes(10));
  ExpectWhole();
}

TEST_F(Reading, AHoleInTheWalkMakesTheListIncomplete) {
  Flood(1200, 1);
  runtime.before = [](std::string_view call, std::string_view id) {
    return call == "Status" && id == "7" ? absl::InternalError("no") : absl::OkStatus();
  };
  const auto snapshot = Read();
  ASSERT_TRUE(snapshot.ok());
  EXPECT_FALSE(snapshot->containers.complete);
  EXPECT_EQ(snapshot->containers.bytes, 1'200'000U);
}

}  // namespace
}  // namespace guard::testing
