#include <gtest/gtest.h>

#include "base/file.h"
#include "base/text.h"
#include "tests/model/history.h"

namespace guard::testing {
namespace {

// The first violation within 20,000 histories.
std::string FirstViolation(Flaw flaw, bool sandboxes_die = false) {
  for (std::uint64_t seed = 0; seed < 20'000; ++seed) {
    std::string violation = RunHistory(seed, flaw, sandboxes_die).violation;
    if (!violation.empty()) return violation;
  }
  return "";
}

TEST(Model, NothingRunsTwiceNothingRunningIsStoppedAndTheLevelReturnsToOk) {
  const auto histories = static_cast<std::uint64_t>(
      base::ParseInteger(base::Environment("MODEL_HISTORIES")).value_or(10'000));
  std::uint64_t removed = 0;
  std::uint64_t rescued = 0;
  for (std::uint64_t seed = 0; seed < histories; ++seed) {
    const Outcome outcome = RunHistory(seed, Flaw::kNone);
    ASSERT_EQ(outcome.violation, "") << "seed " << seed;
    removed += outcome.removed;
    rescued += outcome.rescued ? 1 : 0;
  }
  fmt::print("{} histories, {} removals, {} with a rescue\n", histories, removed, rescued);
  EXPECT_GT(removed, histories);
  EXPECT_GT(rescued, histories / 10);
}

TEST(Model, CatchesTheNaivePolicy) {
  EXPECT_EQ(FirstViolation(Flaw::kNaivePolicy), "a container ran twice");
}

TEST(Model, CatchesEachRuleTakenOut) {
  for (int flaw = static_cast<int>(Flaw::kReadySandboxes);
       flaw <= static_cast<int>(Flaw::kWholeView); ++flaw) {
    EXPECT_NE(FirstViolation(static_cast<Flaw>(flaw)), "") << "flaw " << flaw;
  }
}

// The limit that docs/safety.md states. If this fails, that section is out of date.
TEST(Model, ASandboxThatDiesUnderABlindWorkerDefeatsTheRuleForGonePods) {
  EXPECT_EQ(FirstViolation(Flaw::kNone, /*sandboxes_die=*/true), "a container ran twice");
}

}  // namespace
}  // namespace guard::testing
