// What goes from the API: terminated pods over the threshold, and evictions.
#include <gtest/gtest.h>

#include "tests/support/scene.h"

namespace guard::testing {
namespace {

using Names = std::vector<std::string>;

class Deletions : public ::testing::Test, public Scene {
 protected:
  Deletions() { policy.terminated = TerminatedMode::kDelete; }
  ApiPod& Failed(const std::string& pod) { return InApi(pod, Phase::kFailed); }
};

TEST_F(Deletions, EvictedGoFirstThenTheOldestAndKeptLast) {
  Failed("kept").keep = true;
  Failed("mirror").mirror = true;
  Failed("deleting").deleting = true;
  Failed("old");
  Failed("new");
  Failed("evicted").cause = "Evicted";
  InApi("running", Phase::kRunning);
  EXPECT_EQ(Planned(), Names{});
  policy.terminated_threshold = 3;
  EXPECT_EQ(Planned(), (Names{"evicted", "old"}));
  policy.terminated_threshold = 0;
  EXPECT_EQ(Planned(), (Names{"evicted", "old", "new", "kept"}));
  policy.terminated = TerminatedMode::kFlag;
  EXPECT_EQ(Planned(), Names{});
}

TEST_F(Deletions, AYoungStormDoesNotCostAQuietNamespaceItsPods) {
  Failed("quiet");
  in_namespace = "storm";
  clock = 9900;
  for (int i = 0; i < 5; ++i) Failed(fmt::format("s{}", i));
  policy.terminated_threshold = 4;
  EXPECT_EQ(Planned(), Names{});
  seen.machine.now = At(11'000);
  EXPECT_EQ(Planned(), (Names{"s0", "s1"}));
}

TEST_F(Deletions, NoneGoesWhileItRunsOrTheApiIsInDoubt) {
  policy.terminated_threshold = 0;
  Sandbox("runs", SandboxState::kReady);
  Container("main", ContainerState::kRunning);
  Failed("runs");
  Failed("done");
  Failed("just-failed").active_at = At(9999);
  EXPECT_EQ(Planned(), Names{"done"});
  seen.api.node.boot_id = "other";
  EXPECT_EQ(Planned(), Names{});
}

// The limit is 1,000,000 bytes.
class Evicting : public ::testing::Test, public Scene {
 protected:
  Evicting() {
    policy.evict = true;
    seen.limit_bytes = 1'000'000;
  }

  void Started(const std::string& pod, std::uint32_t bytes) {
    container_bytes = bytes;
    Sandbox(pod, SandboxState::kReady);
    Container("main", ContainerState::kRunning);
  }
  ApiPod& Running(const std::string& pod, std::uint32_t bytes) {
    Started(pod, bytes);
    return InApi(pod, Phase::kRunning);
  }

  Names Evicted() {
    const Plan plan = MakePlan(seen, policy);
    Names names;
    for (const Index pod : plan.evictions.pods) names.emplace_back(plan.index.pods[pod].name);
    return names;
  }
};

TEST_F(Evicting, DeletedGoFirstThenTheHeaviestAndCriticalLastUntilTheLevelIsOk) {
  Running("critical", 500'000).critical = true;
  Running("light", 32'768);
  Running("medium", 100'000);
  Running("heavy", 400'000);
  Running("deleted", 50'000).deleting = true;
  EXPECT_EQ(Evicted(), (Names{"deleted", "heavy"}));
  in_namespace = "kube-system";
  Running("protected", 700'000);
  EXPECT_EQ(Evicted(), (Names{"deleted", "heavy", "medium", "critical"}));
}

TEST_F(Evicting, AClaimToBeCriticalDoesNotMakeOthersPayForNothing) {
  Running("hog", 1'100'000).critical = true;
  Running("bystander", 50'000);
  EXPECT_EQ(Evicted(), Names{"hog"});
}

TEST_F(Evicting, NobodyIsEndedWhileDeadItemsSufficeOrWhereItWouldNotHelp) {
  Running("heavy", 900'000);
  Finished("done");
  EXPECT_EQ(Evicted(), Names{});
  Started("static", 1'100'000);
  seen.runtime.sandboxes.items.back().from_api = false;
  EXPECT_EQ(Evicted(), Names{});
}

TEST_F(Evicting, ACacheThatKnowsEveryPodIsNotEnough) {
  Running("a", 600'000);
  Running("b", 500'000);
  EXPECT_EQ(Evicted(), Names{"a"});
  seen.api.fresh = false;
  EXPECT_EQ(Evicted(), Names{});
}

TEST_F(Evicting, ItNeedsTheFlagAWholeViewAndTheApisWord) {
  Running("a", 600'000);
  Started("force-deleted", 500'000);
  EXPECT_EQ(Evicted(), Names{"force-deleted"});
  for (bool* needed : {&policy.evict, &seen.runtime.containers.complete, &seen.api.fresh}) {
    *needed = false;
    EXPECT_EQ(Evicted(), Names{});
    *needed = true;
  }
  seen.api.problem = "down";
  EXPECT_EQ(Evicted(), Names{});
}

}  // namespace
}  // namespace guard::testing
