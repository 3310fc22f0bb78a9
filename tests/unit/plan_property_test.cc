// The safety rules, stated again the slow and obvious way, over random nodes.
#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "guard/rules/replies.h"
#include "tests/support/dice.h"
#include "tests/support/scene.h"

namespace guard::testing {
namespace {

void AddRandomPod(Scene& scene, Dice& dice, const std::string& pod) {
  using enum ContainerState;
  scene.in_namespace = dice.Of({"a", "b", "c"});
  const bool from_api = !dice.OneIn(8);
  for (std::uint32_t attempt = 0, count = 1 + dice.Below(3); attempt < count; ++attempt) {
    scene.sandbox_bytes = 1 + dice.Below(900);
    scene.clock -= dice.OneIn(8) ? 6 : 0;
    cri::Sandbox& sandbox =
        scene.Sandbox(pod, dice.OneIn(5) ? SandboxState::kReady : SandboxState::kNotReady, attempt);
    sandbox.from_api = from_api;
    sandbox.labelled = !dice.OneIn(20);
    sandbox.keep = dice.OneIn(8);
    for (std::uint32_t left = dice.Below(4); left > 0; --left) {
      scene.container_bytes = 1 + dice.Below(700);
      const auto state = dice.OneIn(7) ? dice.Of({kCreated, kRunning, kUnknown}) : kExited;
      cri::Container& container = scene.Container(dice.Of({"x", "y"}), state, dice.Below(4));
      container.id = scene.Keep(dice.Hex(16));
      container.labelled = !dice.OneIn(20);
      if (state != kExited || dice.OneIn(8)) continue;
      Exit& exit = scene.Exited();
      if (dice.OneIn(3)) exit.started_at = {};
      if (dice.OneIn(4)) exit.token_mount.clear();
    }
  }
  scene.seen.token_volumes[Scene::TokenVolumeOf(pod)] =
      dice.Of({Presence::kAbsent, Presence::kAbsent, Presence::kPresent, Presence::kUnknown});
  if (dice.OneIn(4)) return;
  ApiPod& api = scene.InApi(pod, dice.Of({Phase::kPending, Phase::kRunning, Phase::kSucceeded,
                                          Phase::kFailed, Phase::kUnknown}));
  if (dice.OneIn(4)) api.phase_writer = dice.Of({PhaseWriter::kOther, PhaseWriter::kUnknown});
}

void Randomise(Scene& scene, Dice& dice) {
  for (std::uint32_t pod = dice.Below(14); pod > 0; --pod) {
    AddRandomPod(scene, dice, fmt::format("pod{}", pod));
  }
  if (dice.OneIn(8)) scene.seen.api.problem = "down";
  if (dice.OneIn(8)) scene.seen.api.node.boot_id = "other";
  scene.seen.api.fresh = !dice.OneIn(4);
  scene.seen.runtime.containers.complete = !dice.OneIn(12);
  scene.seen.runtime.sandboxes.complete = !dice.OneIn(12);
  scene.policy.all = dice.OneIn(3);
}

bool NeverRanOrLostItsToken(const Observation& seen, std::string_view uid) {
  bool may_have_run = false;
  bool token_gone = false;
  for (const cri::Container& each : seen.runtime.containers.items) {
    if (!each.labelled || each.pod_uid != uid || each.state == ContainerState::kCreated) continue;
    const Exit* exit = seen.ExitOf(each.id);
    may_have_run = may_have_run || exit == nullptr || exit->started() || each.attempt > 0;
    token_gone =
        token_gone || (exit != nullptr && seen.TokenVolume(exit->token_mount) == Presence::kAbsent);
  }
  return token_gone || !may_have_run;
}

bool PodMayGo(const Observation& seen, std::string_view uid) {
  bool from_api = false;
  for (const cri::Sandbox& each : seen.runtime.sandboxes.items) {
    if (each.pod_uid != uid) continue;
    if (each.state == SandboxState::kReady || (each.labelled && !each.from_api)) return false;
    from_api = from_api || each.labelled;
  }
  for (const cri::Container& each : seen.runtime.containers.items) {
    const bool dead =
        each.state == ContainerState::kExited || each.state == ContainerState::kCreated;
    if (each.labelled && each.pod_uid == uid && !dead) return false;
  }
  if (!from_api || !seen.complete()) return false;
  if (!seen.api.problem.empty() || seen.api.node.boot_id != seen.machine.boot_id) return false;
  const auto api = seen.api.pods->find(uid);
  if (api != seen.api.pods->end())
    return api->second.finished() && api->second.phase_writer == PhaseWriter::kKubelet;
  return seen.api.fresh && NeverRanOrLostItsToken(seen, uid);
}

template <typename Item>
bool Newer(const Item& a, const Item& b) {
  return a.labelled && a.pod_uid == b.pod_uid && a.attempt > b.attempt &&
         a.created_at > b.created_at;
}

void CheckSafety(const Observation& seen, const std::set<std::string, std::less<>>& goes) {
  const auto& containers = seen.runtime.containers.items;
  for (const cri::Container& item : containers) {
    if (!goes.contains(item.id)) {
      ASSERT_FALSE(goes.contains(item.sandbox_id)) << item.id;
      continue;
    }
    const bool superseded = std::ranges::any_of(containers, [&](const cri::Container& other) {
      return Newer(other, item) && other.name == item.name && !goes.contains(other.id) &&
             other.state == ContainerState::kExited && item.state == ContainerState::kExited;
    });
    ASSERT_TRUE(item.labelled && (superseded || PodMayGo(seen, item.pod_uid))) << item.id;
  }
  for (const cri::Sandbox& item : seen.runtime.sandboxes.items) {
    if (!goes.contains(item.id)) continue;
    const bool superseded = std::ranges::any_of(
        seen.runtime.sandboxes.items,
        [&](const auto& other) { return Newer(other, item) && !goes.contains(other.id); });
    ASSERT_TRUE(item.labelled && item.state == SandboxState::kNotReady && seen.complete());
    ASSERT_TRUE(superseded || PodMayGo(seen, item.pod_uid)) << item.id;
  }
}

void CheckNewestRunsOutlastOlder(const Observation& seen,
                                 const std::set<std::string, std::less<>>& goes) {
  // For each container of a pod that the API has: its newest exit, and whether any exit stays.
  std::map<std::pair<std::string_view, std::string_view>, std::pair<const cri::Container*, bool>>
      series;
  for (const cri::Container& run : seen.runtime.containers.items) {
    if (!run.labelled || run.state != ContainerState::kExited ||
        !seen.api.pods->contains(run.pod_uid))
      continue;
    auto& [newest, stays] = series[{run.pod_uid, run.name}];
    stays = stays || !goes.contains(run.id);
    if (newest == nullptr ||
        std::tie(run.created_at, run.attempt) > std::tie(newest->created_at, newest->attempt))
      newest = &run;
  }
  for (const auto& [name, each] : series)
    ASSERT_FALSE(each.second && goes.contains(each.first->id));
}

TEST(PlanProperties, NothingGoesWithoutEvidence) {
  std::size_t removals = 0;
  for (std::uint64_t seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Scene scene;
    Randomise(scene, dice);
    if (dice.OneIn(4)) scene.policy.max_dead_containers = dice.Below(5);
    if (dice.OneIn(4)) scene.policy.max_dead_per_container = dice.Below(2);
    scene.seen.listed = dice.OneIn(2);
    const std::vector<std::string> ids = scene.Planned();
    const std::set<std::string, std::less<>> goes(ids.begin(), ids.end());
    ASSERT_EQ(goes.size(), ids.size());
    CheckSafety(scene.seen, goes);
    CheckNewestRunsOutlastOlder(scene.seen, goes);
    removals += ids.size();
  }
  EXPECT_GT(removals, 10'000U);
}

TEST(PlanProperties, APressedListReachesTheLowMarkOrRunsOutAndGoesNoFurther) {
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Scene scene;
    Randomise(scene, dice);
    scene.policy.all = false;
    // Otherwise pods that look gone hold places that they do not yet give up.
    scene.seen.api.fresh = true;
    const Plan plan = MakePlan(scene.seen, scene.policy);
    const Sizes before = SizesOf(MeasuresOf(scene.seen));
    ASSERT_TRUE(plan.level != Level::kOk || plan.steps.empty());
    for (const ListKind list : kLists) {
      if (before[list] < plan.marks.high) continue;
      const std::uint64_t after = plan.after[list].bytes;
      // The lightest items may stay, unless they keep the level from being ok.
      const std::uint64_t least = before[list] - plan.reclaimable[list];
      ASSERT_TRUE(after <= plan.marks.low || after < least + plan.marks.limit / 100);
      ASSERT_EQ(after < plan.marks.high, least < plan.marks.high);
      // No item here weighs more than 900 bytes. Sandboxes take containers beyond the mark.
      if (list == ListKind::kSandboxes || !plan.pressed.sandboxes) {
        ASSERT_GT(after + 900, plan.marks.low);
      }
    }
  }
}

TEST(PlanProperties, RoomIsMadeWithNearlyTheFewestRemovalsWhateverIsSpared) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Scene scene;
    std::multiset<std::uint64_t, std::greater<>> sizes;
    for (std::uint32_t pod = 200 + dice.Below(100); pod > 0; --pod) {
      scene.in_namespace = dice.Of({"a", "b", "c"});
      scene.container_bytes = 500 + dice.Below(dice.Of({10U, 1000U, 20'000U}));
      sizes.insert(scene.container_bytes);
      scene.Finished(std::to_string(pod));
    }
    if (dice.OneIn(2)) scene.policy.keep_succeeded = std::chrono::hours(100);
    std::uint64_t bytes = scene.seen.runtime.containers.bytes;
    scene.seen.limit_bytes = bytes * (20 + dice.Below(79)) / 100;
    std::size_t fewest = 0;
    for (auto next = sizes.begin(); bytes > scene.seen.limit_bytes; ++fewest) bytes -= *next++;
    const Plan plan = MakePlan(scene.seen, scene.policy);
    ASSERT_GE(plan.steps_to_fit, fewest);
    ASSERT_LE(plan.steps_to_fit, fewest + fewest / 9 + 1);
    ASSERT_LT(plan.after.containers.bytes, plan.marks.high);
  }
}

TEST(PlanProperties, TheOverflowIsDatedByTheItemThatPassedTheLimit) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Scene scene;
    scene.Sandbox("pod", SandboxState::kNotReady);
    std::multimap<base::Time, std::uint32_t> by_age;
    for (std::uint32_t left = 1 + dice.Below(900); left > 0; --left) {
      scene.clock = static_cast<int>(dice.Below(600));
      scene.container_bytes = 20 + dice.Below(dice.Of({3U, 5000U}));
      by_age.emplace(scene.Container("main", ContainerState::kExited).created_at,
                     scene.container_bytes);
    }
    scene.seen.limit_bytes = 10 + dice.Below(scene.seen.runtime.containers.bytes - 10);
    auto passed = by_age.begin();
    for (std::uint64_t bytes = passed->second; bytes <= scene.seen.limit_bytes;)
      bytes += (++passed)->second;
    ASSERT_EQ(OverflowTime(scene.seen, true), passed->first);
  }
}

TEST(PlanProperties, TheLargestBatchIsTheHeaviestItemsThatAreLeft) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Scene scene;
    Randomise(scene, dice);
    cri::List<cri::Container>& list = scene.seen.runtime.containers;
    list.complete = true;
    list.batches = {.items = 1 + dice.Below(12)};
    scene.seen.kubelet_lists = KubeletLists::kStreaming;
    Replies replies(scene.seen);
    ASSERT_EQ(replies.sizes(), SizesOf(MeasuresOf(scene.seen)));
    std::vector<bool> gone(list.items.size());
    for (std::size_t step = 0; step < 2 * gone.size(); ++step) {
      const Index item = dice.Below(gone.size());
      (replies.*(gone[item] ? &Replies::Restore : &Replies::Remove))(ListKind::kContainers, item);
      gone[item].flip();
      std::multiset<std::uint64_t> left;
      for (Index i = 0; i < gone.size(); ++i) left.insert(gone[i] ? 0 : list.items[i].bytes);
      while (left.size() > list.batches->items) left.erase(left.begin());
      ASSERT_EQ(replies.sizes().containers, std::reduce(left.begin(), left.end()));
    }
  }
}

}  // namespace
}  // namespace guard::testing
