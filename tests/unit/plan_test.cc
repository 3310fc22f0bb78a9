#include <gtest/gtest.h>

#include "guard/rules/trend.h"
#include "tests/support/scene.h"

namespace guard::testing {
namespace {

using Ids = std::vector<std::string>;
using namespace std::chrono_literals;

// The limit is 10,000 bytes, and a container weighs 1,000.
class Plans : public ::testing::Test, public Scene {
 protected:
  void FinishedPods(const std::string& prefix, int count) {
    for (int i = 0; i < count; ++i) Finished(prefix + std::to_string(i));
  }
};

TEST(Levels, ChangeAtTheExactByte) {
  const Watermarks marks = WatermarksFor(16'777'216, {});
  EXPECT_EQ(LevelOf(11'744'051, marks), Level::kOk);
  EXPECT_EQ(LevelOf(11'744'052, marks), Level::kHigh);
  EXPECT_EQ(LevelOf(16'777'216, marks), Level::kHigh);
  EXPECT_EQ(LevelOf(16'777'217, marks), Level::kOver);
}

TEST_F(Plans, NothingGoesBelowTheHighMarkThenDownToTheLow) {
  FinishedPods("p", 6);
  EXPECT_EQ(Planned(), Ids{});
  Finished("p6");
  EXPECT_EQ(Planned(), (Ids{"p0/main/0", "p1/main/0"}));
}

TEST_F(Plans, AListThatReachedTheLowMarkIsPressedNoLonger) {
  const State pressed{.cycle = {.pressed = {true, false}}};
  for (int i = 0; i < 5; ++i) Finished(fmt::format("p{}", i));
  EXPECT_FALSE(MakePlan(seen, policy, pressed).pressed.containers);
  Finished("p5");
  EXPECT_TRUE(MakePlan(seen, policy, pressed).pressed.containers);
}

TEST_F(Plans, ASandboxTakesItsContainers) {
  std::swap(sandbox_bytes, container_bytes);
  FinishedPods("p", 7);
  EXPECT_EQ(Planned(), (Ids{"p0/main/0", "p0", "p1/main/0", "p1"}));
  EXPECT_EQ(SizesOf(MakePlan(seen, policy).after), (Sizes{50, 5000}));
}

TEST_F(Plans, TheHeaviestNamespacePaysUntilAnotherHoldsMore) {
  in_namespace = "quiet";
  FinishedPods("q", 3);
  in_namespace = "flood";
  FinishedPods("f", 6);
  EXPECT_EQ(Planned(), (Ids{"f0/main/0", "f1/main/0", "f2/main/0", "q0/main/0"}));
}

TEST_F(Plans, GoneGoesBeforeFinishedAndKeptPodsLast) {
  Finished("kept").keep = true;
  Finished("late").finished_at = At(500);
  Finished("early").finished_at = At(400);
  Gone("gone");
  policy.all = true;
  EXPECT_EQ(Planned(), (Ids{"gone/main/0", "gone", "early/main/0", "early", "late/main/0", "late",
                            "kept/main/0", "kept"}));
}

TEST_F(Plans, ALivePodsSupersededContainersGoOnlyWhereNothingElseWillDo) {
  in_namespace = "crashing";
  Sandbox("live", SandboxState::kReady);
  for (std::uint32_t attempt = 0; attempt < 5; ++attempt)
    Container("main", ContainerState::kExited, attempt);
  InApi("live", Phase::kRunning);
  in_namespace = "batch";
  Finished("a");
  Finished("b");
  EXPECT_EQ(Planned(), (Ids{"a/main/0", "b/main/0"}));
  seen.limit_bytes = 6000;
  EXPECT_EQ(Planned(), (Ids{"a/main/0", "b/main/0", "live/main/0", "live/main/1"}));
}

TEST_F(Plans, TheNextTakesThePlaceOfOneThatRests) {
  FinishedPods("p", 7);
  EXPECT_EQ(Planned({.retries = {{{"p0/main/0", {}}}}}), (Ids{"p1/main/0", "p2/main/0"}));
}

TEST_F(Plans, APodThatLooksGoneHoldsItsPlaceUnlessTheKubeletIsBlind) {
  Gone("gone");
  FinishedPods("p", 6);
  seen.api.fresh = false;
  EXPECT_EQ(Planned(), Ids{"p0/main/0"});
  EXPECT_TRUE(NeedsFreshList(MakePlan(seen, policy)));
  State just_listed{.api = {.next_list_at = seen.ended_at + 30s}};
  EXPECT_EQ(Planned(just_listed), Ids{"p0/main/0"});
  seen.limit_bytes = 6000;
  EXPECT_EQ(Planned(just_listed), (Ids{"p0/main/0", "p1/main/0", "p2/main/0", "p3/main/0"}));
  just_listed.api.gone = {"gone"};
  EXPECT_EQ(Planned(just_listed).front(), "gone/main/0");
}

TEST_F(Plans, CapsActAtAnyLevelButSpareTheYoungAndTheLatestExit) {
  container_bytes = 10;
  Sandbox("p", SandboxState::kReady);
  InApi("p", Phase::kRunning);
  for (std::uint32_t attempt = 0; attempt < 3; ++attempt) {
    Container("a", ContainerState::kExited, attempt);
  }
  Finished("young").finished_at = At(9990);
  policy.max_dead_per_container = 2;
  EXPECT_EQ(Planned(), Ids{"p/a/0"});
  policy.max_dead_containers = 0;
  EXPECT_EQ(Planned(), (Ids{"p/a/0", "p/a/1"}));
  policy.min_container_age = 5s;
  EXPECT_EQ(Planned(), (Ids{"p/a/0", "young/main/0", "young", "p/a/1"}));
}

TEST_F(Plans, FailedPodsGoAfterSucceededOnesUnlessTheyFreeTenTimesAsMuch) {
  container_bytes = 2500;
  for (const char* name : {"f0", "f1", "f2"}) Finished(name).phase = Phase::kFailed;
  container_bytes = 1000;
  Finished("s0");
  EXPECT_EQ(Planned(), (Ids{"s0/main/0", "f0/main/0"}));
  Finished("s1");
  Finished("s2");
  EXPECT_EQ(Planned(), (Ids{"s0/main/0", "s1/main/0", "s2/main/0", "f0/main/0"}));
  container_bytes = 10'001;
  Finished("huge").phase = Phase::kFailed;
  EXPECT_EQ(Planned().front(), "huge/main/0");
}

TEST_F(Plans, WhereLivePodsFillAListPodsThatHaveJustEndedAreSpared) {
  Sandbox("live", SandboxState::kReady);
  InApi("live", Phase::kRunning);
  for (const char* name : {"a", "b", "c", "d", "e"}) Container(name, ContainerState::kRunning);
  Finished("old").finished_at = At(9699);
  Finished("young").finished_at = At(9701);
  EXPECT_EQ(Planned(), (Ids{"old/main/0", "young/main/0"}));
  container_bytes = 1;
  Sandbox("more", SandboxState::kReady);
  InApi("more", Phase::kRunning);
  Container("a", ContainerState::kRunning);
  EXPECT_EQ(Planned(), Ids{"old/main/0"});
  seen.limit_bytes = 7000;
  EXPECT_EQ(Planned(), (Ids{"old/main/0", "young/main/0"}));
}

TEST_F(Plans, TheLightestStayUnlessTheyLowerTheLevel) {
  container_bytes = 40;
  FinishedPods("light", 2);
  container_bytes = 7500;
  Sandbox("live", SandboxState::kReady);
  InApi("live", Phase::kRunning);
  Container("main", ContainerState::kRunning);
  container_bytes = 1000;
  Finished("heavy");
  EXPECT_EQ(Planned(), Ids{"heavy/main/0"});
  seen.limit_bytes = 10'800;
  EXPECT_EQ(Planned(), (Ids{"heavy/main/0", "light0/main/0"}));
}

TEST_F(Plans, YoungPodsAreSparedBelowTheCriticalMarkAndGoLastAboveIt) {
  policy.keep_failed = 1h;
  const auto failed = [&](const std::string& name, int ended) {
    ApiPod& pod = Finished(name);
    pod.phase = Phase::kFailed;
    pod.finished_at = At(ended);
  };
  for (int i = 0; i < 7; ++i) failed(fmt::format("young{}", i), 9000 + i);
  EXPECT_EQ(Planned(), Ids{});
  failed("old", 6400);
  Finished("done").finished_at = At(9999);
  EXPECT_EQ(Planned(), (Ids{"done/main/0", "old/main/0"}));
  failed("young7", 9007);
  failed("young8", 9008);
  EXPECT_EQ(Planned(),
            (Ids{"done/main/0", "old/main/0", "young0/main/0", "young1/main/0", "young2/main/0"}));
}

TEST_F(Plans, SparedPodsThatHaveBegunToGoGoOnDownToTheHighMark) {
  policy.keep_succeeded = 100h;
  FinishedPods("p", 8);
  EXPECT_EQ(Planned(), Ids{});
  EXPECT_EQ(Planned({.cycle = {.critical = {true, false}}}), (Ids{"p0/main/0", "p1/main/0"}));
}

TEST_F(Plans, AProtectedNamespaceIsSparedUnlessItHoldsTheMost) {
  in_namespace = "kube-system";
  FinishedPods("k", 3);
  in_namespace = "busy";
  sandbox_bytes = 100;
  Sandbox("live", SandboxState::kReady);
  InApi("live", Phase::kRunning);
  for (const char* name : {"a", "b", "c", "d"}) Container(name, ContainerState::kRunning);
  EXPECT_EQ(Planned(), Ids{});
  policy.all = true;
  EXPECT_EQ(Planned().size(), 6U);
  policy.protected_by_default = false;
  EXPECT_EQ(Planned(), Ids{});
  policy.all = false;
  in_namespace = "kube-system";
  Finished("k3");
  EXPECT_EQ(Planned().size(), 3U);
}

TEST_F(Plans, WhileAListIsOverTheCallsGoWhereTheyFreeTheMost) {
  in_namespace = "many";
  container_bytes = 500;
  FinishedPods("m", 16);
  in_namespace = "few";
  for (const std::uint32_t bytes : {1500U, 1550U, 900U}) {
    container_bytes = bytes;
    Finished(std::to_string(bytes));
  }
  const Ids planned = Planned();
  EXPECT_EQ(Ids(planned.begin(), planned.begin() + 3),
            (Ids{"1500/main/0", "1550/main/0", "m0/main/0"}));
  EXPECT_EQ(MakePlan(seen, policy).steps_to_fit, 2U);
  EXPECT_EQ(std::ranges::count(planned, "900/main/0"), 0);
  EXPECT_EQ(Planned({.retries = {{{"1500/main/0", {.waiting = false}}}}}).front(), "1550/main/0");
}

TEST_F(Plans, ASandboxCostsACallForEachContainerInIt) {
  container_bytes = 10;
  sandbox_bytes = 6000;
  Finished("crowded");
  for (const char* name : {"a", "b", "c"}) Container(name, ContainerState::kExited);
  sandbox_bytes = 4500;
  Finished("single");
  EXPECT_EQ(Planned().front(), "single/main/0");
}

TEST(Intervals, FallAsTheLimitNearsAndRecoverAfterTheFlood) {
  constexpr std::uint64_t kLimit = 16'000'000;
  Trend trend;
  const auto read = [&](std::uint64_t bytes, base::Duration later) {
    trend = WithReading(trend, {0, bytes}, trend.measured_at + later);
    return NextInterval(trend, kLimit, 10s);
  };
  EXPECT_EQ(read(0, 10s), 10s);
  EXPECT_EQ(read(4'000'000, 10s), 3750ms);
  EXPECT_EQ(read(15'000'000, 4s), 1s);
  EXPECT_EQ(read(8'000'000, 100ms), 1s);
  EXPECT_EQ(NextInterval(trend, kLimit, 200ms), 200ms);
  EXPECT_EQ(read(8'000'000, 10min), 10s);
  EXPECT_EQ(read(8'001'000, 1ms), 10s);
}

}  // namespace
}  // namespace guard::testing
