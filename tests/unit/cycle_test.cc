#include "tests/unit/cycles.h"

namespace guard::testing {
namespace {

using namespace std::chrono_literals;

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

TEST_F(Cycles, ThatHoldsHoweverSoonAfterAnotherRemovalItGetsIt) {
  Flood();
  policy.all = true;
  Prune([&] {
    runtime->before = [&](std::string_view call, std::string_view id) {
      if (call != "RemovePodSandbox" || id != "p0") return absl::OkStatus();
      const cri::Sandbox& fresh = Sandbox("p1", SandboxState::kReady, 1);
      runtime->sandboxes[fresh.id] = fresh;
      return absl::OkStatus();
    };
  });
  EXPECT_EQ(runtime->containers.size(), 1U);
  EXPECT_TRUE(runtime->containers.contains("p1/main/0"));
}

TEST_F(Cycles, AFinishedPodsNewestRunGoesOnlyAfterItsOlderOnes) {
  Finished("p");
  Sandbox("p", SandboxState::kNotReady, 1);
  container_bytes = 20'000;
  Container("main", ContainerState::kExited, 1);
  EXPECT_EQ(Planned(), (std::vector<std::string>{"p/main/0", "p/main/1"}));
  const CycleSummary result =
      Prune([&] { runtime->keeps = [](std::string_view id) { return id == "p/main/0"; }; });
  EXPECT_EQ(runtime->containers.size(), 2U);
  EXPECT_EQ(result.plan->stuck.at(0).items.containers, 2U);
  runtime->keeps = [](std::string_view) { return false; };
  steady.Pass(10s);
  PruneAgain();
  EXPECT_TRUE(runtime->containers.empty());
}

TEST_F(Cycles, EveryContainerOfAnEvictedPodGetsItsWholeGracePeriod) {
  policy.evict = true;
  Sandbox("p", SandboxState::kReady);
  for (int i = 0; i < 40; ++i) Container(std::to_string(i), ContainerState::kRunning);
  InApi("p", Phase::kRunning).grace = 20s;
  Prune([&] {
    runtime->before = [&](std::string_view call, std::string_view) {
      if (call == "StopContainer") steady.Pass(20s);
      return absl::OkStatus();
    };
  });
  EXPECT_EQ(runtime->graces, std::vector<std::chrono::seconds>(40, 20s));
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
  const CycleSummary result = Prune([&] {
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
  const CycleSummary result = Prune([&] {
    runtime->before = [](std::string_view call, std::string_view) {
      return call == "StopPodSandbox" ? absl::DeadlineExceededError("hangs") : absl::OkStatus();
    };
  });
  EXPECT_EQ(result.failures.size(), 7U);
  EXPECT_EQ(runtime->containers.size(), 7U);
}

TEST_F(Cycles, ARuntimeThatGoesAwayEndsTheCycleAtOnce) {
  Flood();
  const CycleSummary result = Prune(
      [&] { runtime->before = [](auto, auto) { return absl::UnavailableError("runtime down"); }; });
  EXPECT_FALSE(result.plan);
  EXPECT_EQ(result.failures.size(), 2U);
}

TEST_F(Cycles, ASlowPruneReadsTheNodeAgainAndStillEndsAtTheLowWatermark) {
  container_bytes = 50;
  for (int i = 0; i < 180; ++i) Finished(fmt::format("p{}", i));
  const CycleSummary result = PruneSlowly();
  EXPECT_EQ(result.after.containers.bytes, 5000U);
  EXPECT_EQ(readings, 81);
}

TEST_F(Cycles, ASandboxOfManyContainersDoesNotOutlastItsPlan) {
  Finished("p");
  for (int i = 0; i < 4; ++i) Container(std::to_string(i), ContainerState::kExited);
  policy.all = true;
  const CycleSummary result = PruneSlowly();
  EXPECT_EQ(result.removed.size(), 6U);
  EXPECT_EQ(readings, 6);
}

TEST_F(Cycles, AFloodThatKeepsPaceDoesNotHoldTheCycleForEver) {
  Flood();
  const CycleSummary result = PruneSlowly([&] {
    const cri::Container& next = Container(std::to_string(readings), ContainerState::kExited);
    runtime->containers[next.id] = next;
  });
  EXPECT_EQ(result.level(), Level::kHigh);
  EXPECT_EQ(result.removed.size(), 65U);
}

TEST_F(Cycles, NorDoesATrickleOfItemsThatAllHang) {
  seen.limit_bytes = 5000;
  Flood();
  clock = 10'000;
  const CycleSummary result = Prune([&] {
    runtime->before = [&](std::string_view call, std::string_view) {
      if (call != "RemoveContainer") return absl::OkStatus();
      steady.Pass(10s);
      const cri::Container& next = Container(std::to_string(clock), ContainerState::kExited);
      runtime->containers[next.id] = next;
      return readings < 1000 ? absl::DeadlineExceededError("hangs") : absl::OkStatus();
    };
  });
  EXPECT_LT(readings, 20);
  EXPECT_EQ(result.plan->stuck.size(), 1U);
}

TEST_F(Cycles, FinishedItemsDoNotWaitForTheListThatGoneOnesNeed) {
  Flood();
  Prune();
  EXPECT_TRUE(left_at_list.empty());
  Gone("gone");
  const CycleSummary result = Prune();
  EXPECT_EQ(left_at_list, std::vector<std::size_t>{6});
  EXPECT_EQ(result.removed.back().id, "gone/main/0");
}

TEST_F(Cycles, AnItemThatFailsWaitsTwiceAsLongEachTime) {
  Finished("p");
  policy.max_dead_containers = 0;
  std::vector<base::Duration> tries;
  const base::Moment start = steady.Now();
  Prune([&] {
    runtime->before = [&](std::string_view call, std::string_view) {
      if (call != "RemoveContainer") return absl::OkStatus();
      tries.push_back(steady.Now() - start);
      return absl::InternalError("busy");
    };
  });
  for (int second = 0; second < 1900; ++second) {
    steady.Pass(1s);
    PruneAgain();
  }
  EXPECT_EQ(tries,
            (std::vector<base::Duration>{0s, 10s, 30s, 70s, 150s, 310s, 630s, 1230s, 1830s}));
}

TEST_F(Cycles, AConsistentListIsAskedForEvery30SecondsUntilItWorksAgain) {
  Flood();
  Gone("gone");
  list_problem = "etcd is slow";
  EXPECT_EQ(Prune().level(), Level::kOk);
  for (int second = 0; second < 100; ++second) {
    steady.Pass(1s);
    EXPECT_EQ(state.api.list_problem.empty(), second >= 60) << second;
    if (second == 45) list_problem.clear();
    PruneAgain();
  }
  EXPECT_EQ(left_at_list.size(), 3U);
}

TEST_F(Cycles, ADeletionThatIsThrottledBacksOff) {
  policy.terminated = TerminatedMode::kDelete;
  policy.terminated_threshold = 0;
  policy.interval = 1h;
  InApi("p", Phase::kFailed);
  answer_to_delete = absl::ResourceExhaustedError("429");
  Prune();
  for (int cycle = 0; cycle < 2; ++cycle) {
    steady.Pass(state.deletions.pace.until - steady.Now());
    PruneAgain();
  }
  std::vector<base::Duration> waits;
  for (std::size_t i = 1; i < deletions.size(); ++i) {
    waits.push_back(deletions[i].second - deletions[i - 1].second);
  }
  EXPECT_EQ(waits, (std::vector<base::Duration>{1s, 2s, 4s, 8s, 16s, 30s, 30s, 30s}));
}

TEST_F(Cycles, ARecoveryGoesThroughItsPhasesInOrder) {
  using enum Action;
  policy.restart_kubelet = true;
  container_bytes = 11'000;
  Sandbox("p", SandboxState::kReady);
  Container("main", ContainerState::kExited);
  Exited();
  ApiPod& pod = InApi("p", Phase::kRunning);
  pod.containers = {{.name = "main", .restart = RestartPolicy::kNever}};
  on_status_written = [&](const PodResult& result) { pod.phase = result.phase; };
  std::vector<RecoveryPhase> phases;
  on_restart = [&] { phases.push_back(state.recovery.phase); };
  Prune();
  EXPECT_EQ(actions,
            (std::vector{kRestartKubelet, kWriteStatuses, kRestartKubelet, kRemoveItems, kFinish}));
  EXPECT_EQ(phases, (std::vector{RecoveryPhase::kReady, RecoveryPhase::kStoppingSidecars}));
  EXPECT_EQ(state.recovery.phase, RecoveryPhase::kResting);
}

class LargeSurplus : public Cycles {
 protected:
  // A thousand deletions take 50 seconds.
  LargeSurplus() {
    policy.terminated = TerminatedMode::kDelete;
    policy.terminated_threshold = 0;
    for (int i = 0; i < 1000; ++i) InApi(std::to_string(i), Phase::kFailed);
    on_view = [&](ApiView& view) {
      ApiPods left = *view.pods;
      for (const auto& [uid, when] : deletions) left.erase(uid);
      view.pods = std::make_shared<const ApiPods>(std::move(left));
    };
  }
};

TEST_F(LargeSurplus, APruneDeletesAllOfItWithAsManyListsAsThatTakes) {
  policy.unattended = false;
  EXPECT_EQ(Prune().removed.size(), 1000U);
  EXPECT_EQ(left_at_list.size(), 2U);
}

TEST_F(LargeSurplus, WhatBecomesRemovableMeanwhileWaitsForTheNextPrune) {
  policy.unattended = false;
  policy.all = true;
  Stopped("0");
  Exited() = {.code = 128};
  ApiPod& pod = InApi("0", Phase::kFailed);
  pod.phase_writer = PhaseWriter::kOther;
  pod.created_at = At(0);
  Prune();
  EXPECT_EQ(runtime->containers.size(), 1U);
  steady.Pass(30s);
  PruneAgain();
  EXPECT_TRUE(runtime->containers.empty());
}

TEST_F(LargeSurplus, TheDaemonUsesEachListThatItAsksFor) {
  policy.interval = 45s;
  Prune();
  EXPECT_EQ(left_at_list.size(), 1U);
  EXPECT_EQ(actions, std::vector{Action::kDeletePods});
}

TEST_F(LargeSurplus, TheDaemonDeletesOnlyUntilItsNextCycleIsDue) {
  const base::Moment start = steady.Now();
  const CycleSummary summary = Prune();
  EXPECT_EQ(summary.removed.size(), 201U);
  EXPECT_EQ(summary.plan->next_cycle_at, start + policy.interval);
}

TEST_F(Cycles, APruneWaitsForItsEvictedPodsForThreeMinutesAndTheDaemonDoesNot) {
  policy.evict = true;
  container_bytes = 40'000;
  Sandbox("p", SandboxState::kReady);
  Container("main", ContainerState::kRunning);
  InApi("p", Phase::kRunning);
  const base::Moment start = steady.Now();
  Prune();
  EXPECT_EQ(std::pair(deletions.size(), steady.Now()), std::pair(1UL, start));
  policy.unattended = false;
  state = {};
  Prune();
  EXPECT_EQ(steady.Now() - start, 182s);
  EXPECT_EQ(state.evictions.still_in_api.size(), 1U);
}

}  // namespace
}  // namespace guard::testing
