#include <gtest/gtest.h>

#include "guard/explain/holds.h"
#include "tests/support/scene.h"

namespace guard::testing {
namespace {

using Names = std::vector<std::string>;
using namespace std::chrono_literals;

// The lists are far below the limit.
class Budgets : public ::testing::Test, public Scene {
 protected:
  Budgets() { seen.limit_bytes = 1'000'000'000; }

  void FinishedPods(const std::string& prefix, int count) {
    for (int i = 0; i < count; ++i) Finished(prefix + std::to_string(i));
  }
  [[nodiscard]] Budget Trimmed() const { return MakePlan(seen, policy).budget; }
  [[nodiscard]] Names Held() const { return Holds(MakePlan(seen, policy), policy, {}); }
};

TEST_F(Budgets, AThousandStayAndASandboxGoesWithItsLastContainer) {
  Finished("first");
  Container("second", ContainerState::kExited);
  FinishedPods("p", 998);
  EXPECT_EQ(Planned(), Names{});
  Finished("more");
  EXPECT_EQ(Planned(), Names{"first/main/0"});
  Finished("still-more");
  EXPECT_EQ(Planned(), (Names{"first/main/0", "first/second/0", "first"}));
  EXPECT_EQ(MakePlan(seen, policy).steps, (std::vector<Step>{{ListKind::kSandboxes, 0}}));
}

TEST_F(Budgets, AnEmptyDeadSandboxCountsAsOne) {
  for (const char* name : {"a", "b"}) {
    Sandbox(name, SandboxState::kNotReady);
    InApi(name, Phase::kSucceeded);
  }
  Finished("c");
  policy.max_dead_containers = 2;
  EXPECT_EQ(Trimmed().dead, 3U);
  EXPECT_EQ(Planned(), Names{"a"});
}

TEST_F(Budgets, TheNamespaceWithTheMostPaysWithItsSucceededPodsFirst) {
  in_namespace = "quiet";
  container_bytes = 50'000;
  FinishedPods("q", 2);
  in_namespace = "busy";
  container_bytes = 1000;
  Finished("failed").phase = Phase::kFailed;
  FinishedPods("b", 3);
  policy.max_dead_containers = 4;
  EXPECT_EQ(Planned(), (Names{"b0/main/0", "b0", "b1/main/0", "b1"}));
}

TEST_F(Budgets, TheDaemonTrimsInBatches) {
  policy.unattended = true;
  FinishedPods("p", 1001);
  EXPECT_EQ(Trimmed().dead_after, 900U);
}

TEST_F(Budgets, TheDaemonLetsPodsComeOfAgeTogether) {
  policy.unattended = true;
  policy.max_dead_containers = 0;
  for (int ended = 9350; ended < 9430; ++ended)
    Finished(std::to_string(ended)).finished_at = At(ended);
  EXPECT_EQ(Trimmed().dead_after, 69U);
  seen.machine.now += 19s;
  EXPECT_EQ(Trimmed().dead_after, 69U);
  seen.machine.now += 1s;
  EXPECT_EQ(Trimmed().dead_after, 9U);
}

TEST_F(Budgets, WhereARemovalDeletesTheLogItMustBeAskedFor) {
  seen.removal_deletes_logs = true;
  FinishedPods("p", 1001);
  EXPECT_EQ(Planned(), Names{});
  EXPECT_NE(Held().at(0).find("cri-dockerd"), std::string::npos);
  policy.budget_by_default = false;
  EXPECT_EQ(Planned(), (Names{"p0/main/0", "p0"}));
}

TEST_F(Budgets, ASandboxThatWillNotStopKeepsItsContainers) {
  FinishedPods("p", 2);
  const State stuck{.retries = {{{"p0", {}}}}};
  policy.max_dead_containers = 1;
  EXPECT_EQ(Planned(stuck), (Names{"p1/main/0", "p1"}));
  policy.all = true;
  EXPECT_EQ(Planned(stuck), (Names{"p1/main/0", "p1"}));
  seen.limit_bytes = 900;
  EXPECT_EQ(std::ranges::count(Planned(stuck), "p0/main/0"), 1);
}

TEST_F(Budgets, AnItemIsStuckUntilItGoesWhileRemovalsAreWanted) {
  FinishedPods("p", 2);
  const State rested{.retries = {{{"p0", {.waiting = false}}, {"p1", {}}}}};
  EXPECT_EQ(MakePlan(seen, policy, rested).stuck.at(0).items.sandboxes, 1U);
  seen.limit_bytes = 900;
  EXPECT_EQ(MakePlan(seen, policy, rested).stuck.at(0).items.sandboxes, 2U);
}

TEST_F(Budgets, WhatStaysOverItIsNamedWithHowLong) {
  policy.max_dead_containers = 0;
  policy.keep_failed = 1h;
  Finished("young").finished_at = At(9990);
  ApiPod& failed = Finished("failed");
  failed.phase = Phase::kFailed;
  failed.finished_at = At(9000);
  EXPECT_EQ(
      Held(),
      Names{"2 dead items stay, over the budget of 0. They are kept: 1 by --keep-failed, for up to "
            "43m20s more; 1 by --minimum-container-ttl-duration, for up to 9m50s more."});
}

}  // namespace
}  // namespace guard::testing
