#include <gtest/gtest.h>

#include "tests/support/scene.h"

namespace guard::testing {
namespace {

using enum ContainerState;
constexpr SandboxState kReady = SandboxState::kReady;
constexpr SandboxState kNotReady = SandboxState::kNotReady;

class Verdicts : public ::testing::Test, public Scene {};

TEST_F(Verdicts, OnlyANewerExitSupersedes) {
  Sandbox("p", kReady);
  Container("a", kExited, 0);
  Container("a", kExited, 1);
  Container("a", kRunning, 2);
  Container("b", kExited, 0);
  InApi("p", Phase::kRunning);
  EXPECT_EQ(ReasonOf("p/a/0"), "superseded");
  EXPECT_EQ(ReasonOf("p/a/1"), "latest-exit");
  EXPECT_EQ(ReasonOf("p/a/2"), "live");
  EXPECT_EQ(ReasonOf("p/b/0"), "latest-exit");
}

TEST_F(Verdicts, BothStayWhenTheClockSteppedBack) {
  Sandbox("p", kReady);
  Container("a", kExited, 0).created_at = At(900);
  Container("a", kExited, 1);
  Container("a", kExited, 2);
  EXPECT_EQ(ReasonOf("p/a/0"), "latest-exit");
  EXPECT_EQ(ReasonOf("p/a/1"), "superseded");
  EXPECT_EQ(ReasonOf("p/a/2"), "latest-exit");
}

TEST_F(Verdicts, AnOldSandboxStaysWhileItHoldsARecord) {
  Sandbox("p", kNotReady, 0);
  Sandbox("p", kNotReady, 1);
  Container("init", kExited);
  Sandbox("p", kReady, 2);
  EXPECT_EQ(ReasonOf("p"), "superseded");
  EXPECT_EQ(ReasonOf("p~1"), "latest-exit");
}

TEST_F(Verdicts, AReadySandboxKeepsAPodThatTheApiHasFinishedOrLost) {
  Sandbox("done", kReady);
  Container("main", kExited);
  InApi("done", Phase::kSucceeded);
  Sandbox("deleted", kReady);
  Container("main", kExited);
  EXPECT_EQ(ReasonOf("done/main/0"), "orphaned");
  EXPECT_EQ(ReasonOf("deleted"), "orphaned");
}

TEST_F(Verdicts, StoppedPodsFollowTheApi) {
  Finished("done");
  Gone("deleted");
  Stopped("silent");
  InApi("silent", Phase::kRunning);
  EXPECT_EQ(ReasonOf("done"), "finished");
  EXPECT_EQ(ReasonOf("deleted"), "gone");
  EXPECT_EQ(ReasonOf("silent"), "unreported");
  seen.api.fresh = false;
  EXPECT_EQ(ReasonOf("done"), "finished");
  EXPECT_EQ(ReasonOf("deleted"), "unverified");
}

TEST_F(Verdicts, AnotherMachinesNodeIsNoEvidence) {
  Finished("done");
  seen.api.node.boot_id = "other";
  EXPECT_EQ(ReasonOf("done"), "unverified");
  seen.api.node.boot_id = seen.machine.boot_id = "";
  EXPECT_EQ(ReasonOf("done"), "unverified");
}

TEST_F(Verdicts, AListWithNoneOfTheRunningPodsIsNoEvidence) {
  Gone("deleted");
  Sandbox("web", kReady);
  EXPECT_EQ(ReasonOf("deleted"), "unverified");
  InApi("web", Phase::kRunning);
  EXPECT_EQ(ReasonOf("deleted"), "gone");
}

TEST_F(Verdicts, StaticForeignAndUnknownItemsStay) {
  Sandbox("static", kNotReady).from_api = false;
  Finished("host");
  Container("guest", kExited).labelled = false;
  Finished("lost");
  Container("shim", kUnknown);
  EXPECT_EQ(ReasonOf("static"), "unverified");
  EXPECT_EQ(ReasonOf("host"), "foreign");
  EXPECT_EQ(ReasonOf("host/guest/0"), "foreign");
  EXPECT_EQ(ReasonOf("lost/main/0"), "unknown-state");
}

TEST_F(Verdicts, APartialViewJudgesNoWholePod) {
  Finished("done");
  Container("main", kExited, 1);
  seen.runtime.sandboxes.complete = false;
  EXPECT_EQ(ReasonOf("done/main/0"), "superseded");
  EXPECT_EQ(ReasonOf("done/main/1"), "unverified");
}

TEST_F(Verdicts, TheOperatorsWordSparesWhatIsKnownLiveOrFromBeforeTheBoot) {
  Stopped("new");
  Stopped("live");
  InApi("live", Phase::kRunning);
  clock = -100;
  Stopped("old");
  seen.api.problem = "the second page failed";
  policy.assume_finished = true;
  EXPECT_EQ(ReasonOf("new"), "assumed-finished");
  EXPECT_EQ(ReasonOf("live"), "unverified");
  EXPECT_EQ(ReasonOf("old"), "unverified");
  policy.include_previous_boot = true;
  EXPECT_EQ(ReasonOf("old"), "assumed-finished");
}

TEST_F(Verdicts, APodThatHasLostItsFirstSandboxMayBeFromBeforeTheBoot) {
  Sandbox("p", kNotReady, 1);
  Container("main", kExited, 1);
  seen.api.problem = "the API is down";
  policy.assume_finished = true;
  EXPECT_EQ(ReasonOf("p/main/1"), "unverified");
  policy.include_previous_boot = true;
  EXPECT_EQ(ReasonOf("p/main/1"), "assumed-finished");
}

}  // namespace
}  // namespace guard::testing
