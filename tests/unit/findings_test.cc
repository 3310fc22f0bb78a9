// A hurt node is never called fine, and a healthy one never hurt, over random nodes.
#include "guard/explain/findings.h"

#include <gtest/gtest.h>

#include <set>

#include "tests/support/dice.h"
#include "tests/support/scene.h"

namespace guard::testing {
namespace {

using namespace std::chrono_literals;

// What a kubelet that works leaves: live pods, some restarts, finished pods, a few just deleted.
void AddHealthyPods(Scene& scene, Dice& dice) {
  scene.seen.limit_bytes = 1'000'000'000;
  scene.seen.api.node.pleg = Pleg::kHealthy;
  for (std::uint32_t pod = 1 + dice.Below(100); pod > 0; --pod) {
    const std::string name = fmt::format("healthy{}", pod);
    scene.in_namespace = dice.Of({"a", "b"});
    if (pod > 1 && dice.OneIn(2)) {
      scene.Finished(name).phase = dice.Of({Phase::kSucceeded, Phase::kFailed});
    } else if (pod > 1 && dice.OneIn(10)) {
      scene.Gone(name);
    } else {
      scene.InApi(name, Phase::kRunning);
      scene.Sandbox(name, SandboxState::kReady);
      scene.Container("main", ContainerState::kExited);
      scene.Container("main", dice.Of({ContainerState::kRunning, ContainerState::kCreated}), 1);
    }
  }
}

// Over a thousand items of any one sort, in one pod or each in its own.
void AddAnyPile(Scene& scene, Dice& dice) {
  using enum ContainerState;
  const bool one_pod = dice.OneIn(2);
  const bool of_sandboxes = dice.OneIn(2);
  const bool labelled = !dice.OneIn(6);
  const bool in_api = dice.OneIn(2);
  const Phase phase = dice.Of({Phase::kRunning, Phase::kSucceeded, Phase::kFailed});
  const PhaseWriter writer = dice.Of({PhaseWriter::kKubelet, PhaseWriter::kOther});
  const ContainerState state = dice.Of({kCreated, kExited, kUnknown});
  const SandboxState sandbox_state = dice.Of({SandboxState::kReady, SandboxState::kNotReady});
  for (std::uint32_t i = 0; i < 1200; ++i) {
    const std::string pod = fmt::format("pile{}", one_pod ? 0 : i);
    // A node has no more live pods than its capacity.
    if (in_api)
      scene.InApi(pod, one_pod || phase != Phase::kRunning ? phase : Phase::kFailed).phase_writer =
          writer;
    if (of_sandboxes || !one_pod || i == 0)
      scene.Sandbox(pod, sandbox_state, one_pod ? i : 0).labelled = labelled;
    if (of_sandboxes) continue;
    scene.Container("main", state, one_pod ? i : 0).labelled = labelled;
  }
}

std::set<std::string_view> KindsOf(const Scene& scene, Relief relief = Relief::kNothing) {
  std::set<std::string_view> kinds;
  for (const Finding& each : Diagnose(MakePlan(scene.seen, scene.policy), scene.policy, {}, relief))
    kinds.insert(each.kind);
  return kinds;
}

TEST(Findings, AHealthyNodeHasNone) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    Scene scene;
    AddHealthyPods(scene, dice);
    if (dice.OneIn(4)) scene.seen.api.problem = "down";
    ASSERT_EQ(KindsOf(scene), std::set<std::string_view>()) << seed;
  }
}

TEST(Findings, AnyPileIsOneAndAPruneThatItNamesRemovesSomething) {
  std::set<std::string_view> kinds;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Scene scene;
    AddHealthyPods(scene, dice);
    AddAnyPile(scene, dice);
    if (dice.OneIn(4)) scene.seen.api.problem = "down";
    const std::vector<Finding> findings =
        Diagnose(MakePlan(scene.seen, scene.policy), scene.policy, {});
    ASSERT_FALSE(findings.empty());
    for (const auto& [kind, advice] : findings) {
      kinds.insert(kind);
      ASSERT_EQ(std::ranges::count(kFindingKinds, kind), 1);
      if (!advice.command.starts_with("prune")) continue;
      scene.policy.all = advice.command.ends_with("--all");
      ASSERT_FALSE(scene.Planned().empty()) << advice.why;
    }
  }
  EXPECT_EQ(kinds, (std::set<std::string_view>{"over-budget", "ready-sandboxes", "never-started",
                                               "deleted-pods", "old-sandboxes", "kept-items"}));
}

TEST(Findings, ASlowKubeletOrRuntimeIsOneAndThePileIsBlamedOnlyIfThereIsOne) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Scene scene;
    AddHealthyPods(scene, dice);
    const bool pile = dice.OneIn(2);
    for (int i = 0; i < (pile ? 1160 : 800); ++i) scene.Finished(std::to_string(i));
    scene.policy.max_dead_containers.reset();
    const bool pleg = dice.OneIn(2);
    if (pleg) scene.seen.api.node.pleg = Pleg::kUnhealthy;
    if (!pleg) scene.seen.runtime.sandboxes.duration = 30s;
    const std::vector<Finding> findings =
        Diagnose(MakePlan(scene.seen, scene.policy), scene.policy, {});
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].kind, pleg ? "pleg" : "slow-list");
    EXPECT_EQ(findings[0].advice.command, pile ? "prune --all" : "");
    EXPECT_EQ(findings[0].advice.why.find("not the cause") == std::string::npos, pile);
    EXPECT_EQ(KindsOf(scene, Relief::kCleared).empty(), pleg);
  }
}

}  // namespace
}  // namespace guard::testing
