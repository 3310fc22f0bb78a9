#include "guard/cycle.h"

#include <gtest/gtest.h>

#include "base/threads.h"
#include "tests/support/memory_runtime.h"
#include "tests/support/scene.h"

namespace guard::testing {
namespace {

class Cycles : public ::testing::Test, public Scene, public PodSource {
 protected:
  ApiView Current() override {
    ApiView view = seen.api;
    view.fresh = false;
    return view;
  }
  [[nodiscard]] bool CanRefresh() const override { return true; }
  ApiView Refresh() override {
    left_at_refresh.push_back(runtime->containers.size());
    return seen.api;
  }

  // `change` happens between the first plan and its execution.
  CycleResult Prune(const std::function<void()>& change = [] {}) {
    runtime = std::make_unique<MemoryRuntime>(seen.runtime);
    Observer observer(*runtime, *this, {seen.limit_bytes, 1U << 27, [&] { return seen.machine; }});
    Journal journal;
    readings = 0;
    const Means means{*runtime, *runtime, nullptr, journal, {}, 1, plan_life};
    return *Cycle(observer, &means, policy).Run([&](const auto&, const auto&) {
      if (readings++ == 0) change();
    });
  }

  void Flood() {
    for (int i = 0; i < 7; ++i) Finished(fmt::format("p{}", i));
  }

  // Each removal outlasts its plan, however long the reading before it took.
  CycleResult PruneSlowly(const std::function<void()>& at_each_removal = [] {}) {
    plan_life = {};
    auto since = base::Steady::now();
    return Prune([&] {
      runtime->before = [&](std::string_view call, std::string_view) {
        if (call != "RemoveContainer") return absl::OkStatus();
        base::Sleep(5 * (base::Steady::now() - since), {});
        since = base::Steady::now();
        at_each_removal();
        return absl::OkStatus();
      };
    });
  }

  base::Duration plan_life = std::chrono::hours(1);
  int readings = 0;
  std::unique_ptr<MemoryRuntime> runtime;
  std::vector<std::size_t> left_at_refresh;
};

TEST_F(Cycles, AContainerThatHasStartedStays) {
  Finished("p");
  Container("late", ContainerState::kCreated);
  policy.all = true;
  Prune([&] { runtime->containers.at("p/late/0").state = ContainerState::kRunning; });
  EXPECT_EQ(runtime->killed, 0);
  EXPECT_EQ(runtime->containers.size(), 2U);
}

TEST_F(Cycles, APodThatGotANewSandboxKeepsItsRecords) {
  Flood();
  Prune([&] {
    const cri::Sandbox& fresh = Sandbox("p0", SandboxState::kReady, 1);
    runtime->sandboxes[fresh.id] = fresh;
  });
  EXPECT_TRUE(runtime->containers.contains("p0/main/0"));
  EXPECT_EQ(runtime->containers.size(), 5U);
}

TEST_F(Cycles, ASupersededContainerStaysOnceTheNewerHasGone) {
  Sandbox("p", SandboxState::kReady);
  Container("a", ContainerState::kExited, 0);
  Container("a", ContainerState::kExited, 1);
  policy.all = true;
  Prune([&] { runtime->containers.erase("p/a/1"); });
  EXPECT_TRUE(runtime->containers.contains("p/a/0"));
}

TEST_F(Cycles, ASandboxThatGainedAContainerStays) {
  Finished("p");
  policy.all = true;
  Prune([&] { runtime->containers["p/guest/0"] = Container("guest", ContainerState::kRunning); });
  EXPECT_EQ(runtime->killed, 0);
  EXPECT_EQ(runtime->sandboxes.size(), 1U);
}

TEST_F(Cycles, OthersGoInPlaceOfOneThatFails) {
  Flood();
  const CycleResult result = Prune([&] {
    runtime->before = [](std::string_view call, std::string_view id) {
      return call == "RemoveContainer" && id == "p0/main/0" ? absl::InternalError("busy")
                                                            : absl::OkStatus();
    };
  });
  EXPECT_EQ(result.failures.size(), 1U);
  EXPECT_EQ(result.after.containers.bytes, 5000U);
}

TEST_F(Cycles, ASandboxThatCannotBeStoppedKeepsItsContainers) {
  std::swap(sandbox_bytes, container_bytes);
  Flood();
  const CycleResult result = Prune([&] {
    runtime->before = [](std::string_view call, std::string_view) {
      return call == "StopSandbox" ? absl::DeadlineExceededError("hangs") : absl::OkStatus();
    };
  });
  EXPECT_EQ(result.failures.size(), 7U);
  EXPECT_EQ(runtime->containers.size(), 7U);
}

TEST_F(Cycles, ARuntimeThatGoesAwayEndsTheCycleAtOnce) {
  Flood();
  const CycleResult result = Prune(
      [&] { runtime->before = [](auto, auto) { return absl::UnavailableError("runtime down"); }; });
  EXPECT_FALSE(result.after_measured);
  EXPECT_EQ(result.failures.size(), 2U);
}

TEST_F(Cycles, ASlowPruneReadsTheNodeAgainAndStillEndsAtTheLowWatermark) {
  container_bytes = 50;
  for (int i = 0; i < 180; ++i) Finished(fmt::format("p{}", i));
  const CycleResult result = PruneSlowly();
  EXPECT_EQ(result.after.containers.bytes, 5000U);
  EXPECT_EQ(readings, 81);
}

TEST_F(Cycles, ASandboxOfManyContainersDoesNotOutlastItsPlan) {
  Finished("p");
  for (int i = 0; i < 4; ++i) Container(std::to_string(i), ContainerState::kExited);
  policy.all = true;
  const CycleResult result = PruneSlowly();
  EXPECT_EQ(result.removed.size(), 6U);
  EXPECT_EQ(readings, 6);
}

TEST_F(Cycles, AFloodThatKeepsPaceDoesNotHoldTheCycleForEver) {
  Flood();
  const CycleResult result = PruneSlowly([&] {
    const cri::Container& next = Container(std::to_string(readings), ContainerState::kExited);
    runtime->containers[next.id] = next;
  });
  EXPECT_EQ(result.level(), Level::kHigh);
  EXPECT_EQ(result.removed.size(), 65U);
}

TEST_F(Cycles, FinishedItemsDoNotWaitForTheListThatGoneOnesNeed) {
  Flood();
  Prune();
  EXPECT_TRUE(left_at_refresh.empty());
  Stopped("gone");
  const CycleResult result = Prune();
  EXPECT_EQ(left_at_refresh, std::vector<std::size_t>{6});
  EXPECT_EQ(result.removed.back().id, "gone/main/0");
}

}  // namespace
}  // namespace guard::testing
