#include <gtest/gtest.h>

#include "base/file.h"
#include "base/text.h"
#include "tests/model/history.h"

namespace guard::testing {
namespace {

std::uint64_t Histories() {
  return static_cast<std::uint64_t>(
      base::ParseInteger(base::Environment("MODEL_HISTORIES")).value_or(10'000));
}

// Whether one of 100,000 histories has a violation that contains `words`.
bool Finds(std::string_view words, const Setting& setting) {
  for (std::uint64_t seed = 0; seed < 100'000; ++seed) {
    if (RunHistory(seed, setting).violation.find(words) != std::string::npos) return true;
  }
  return false;
}

TEST(Model, NothingRunsTwiceNothingRunningIsStoppedAndEveryPossibleRescueSucceeds) {
  std::map<std::string_view, std::uint64_t> totals;
  for (std::uint64_t seed = 0; seed < Histories() && !HasFailure(); ++seed) {
    const Summary summary = RunHistory(seed, {});
    EXPECT_EQ(summary.violation, "") << "seed " << seed;
    for (const auto& [what, count] : summary.counts) totals[what] += count;
  }
  for (const auto& [what, count] : totals)
    fmt::print("{}: {} in {} histories\n", what, count, Histories());
  // A model that seldom got that far would prove little.
  for (const std::string_view what :
       {"superseded", "finished", "gone", "unstarted", "evicted", "terminated", "restarts",
        "reports", "sidecars stopped", "waits for evicted pods", "rescues",
        "cycles past the limit with no gzip", "histories that end with stuck items",
        "items trimmed to the budget", "cordons set", "cordons lifted", "waits for the lock"}) {
    EXPECT_GT(totals[what], Histories() / 200) << what;
  }
  EXPECT_GT(totals["young pods without a result deleted"], Histories() / 1000);
  // Nor would one that often looked away at the end.
  // The check that is skipped is that the level returns to `ok` after a recovery.
  EXPECT_LT(totals[kSkipped], Histories() * 3 / 100);
}

struct MissingRule {
  const char* name;
  Setting setting;
  std::string_view violation;  // The one that this rule is there to prevent.
};

class WithoutARule : public ::testing::TestWithParam<MissingRule> {};

TEST_P(WithoutARule, TheModelFindsItsViolation) {
  EXPECT_TRUE(Finds(GetParam().violation, GetParam().setting));
}

std::vector<MissingRule> MissingRules() {
  using enum Flaw;
  constexpr std::string_view kLive = "ran twice: the pod was live";
  constexpr std::string_view kWaitingWorker =
      "ran twice: the pod was deleted, and had its token volume, and a waiting worker";
  constexpr std::string_view kQueue =
      "ran twice: somebody else had written the pod's phase, and a new kubelet";
  return {
      {"AnyRule", {kNaivePolicy, false}, kLive},
      {"ReadySandboxes", {kReadySandboxes, false}, "something running was stopped"},
      {"NewerMustBeExited", {kNewerMustBeExited, false}, "lost its previous log"},
      {"NewerNeedsAttempt", {kNewerNeedsAttempt, false}, kLive},
      {"SameName", {kSameName, false}, kLive},
      {"ApiMustSayFinished", {kApiMustSayFinished, false}, kLive},
      {"ListMustBeFresh", {kListMustBeFresh, false}, kLive},
      {"ListMustBeWhole", {kListMustBeWhole, false}, kLive},
      {"BootId", {kBootId, false}, kLive},
      {"StaticPods", {kStaticPods, true}, "ran twice: the pod was static"},
      {"ForeignItems", {kForeignItems, false}, "a foreign container was removed"},
      {"WholeView", {kWholeView, false}, "ran twice: the pod was deleted"},
      {"WhoWroteThePhase", {kWhoWroteThePhase, false}, kQueue},
      {"ManagedFields",
       {kManagedFields, false},
       "ran twice: nobody owned the pod's phase, and a waiting worker"},
      {"TokenVolume", {kTokenVolume, false}, kWaitingWorker},
      {"HadAToken", {kHadAToken, false}, "ran twice: the pod was deleted, and had no token volume"},
      {"PodsFolder", {kPodsFolder, false}, kWaitingWorker},
      {"NeverStarted", {kNeverStarted, false}, "ran twice: the pod was deleted"},
      {"OrderOfRuns", {kOrderOfRuns, false}, "newest run went before an older one"},
      {"RestartRules", {kRestartRules, true}, "reported whose work was not over"},
      {"Restarts", {kNoRestarts, true}, kWaitingWorker},
      {"SecondRestart", {kNoSecondRestart, true}, kQueue},
      {"ResourceVersion", {kResourceVersion, true}, "a final phase was written over"},
      {"ResourceClaims", {kResourceClaims, true}, "devices were not released"},
      {"UnreadMessage", {kUnreadMessage, true}, "a termination message was lost"},
      {"WhoCordoned", {kWhoCordoned, false}, "an operator's cordon was changed"},
  };
}

INSTANTIATE_TEST_SUITE_P(Model, WithoutARule, ::testing::ValuesIn(MissingRules()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace guard::testing
