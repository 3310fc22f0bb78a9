// When something that failed may be tried again. The wait doubles with each failure in a row.
#pragma once

#include <algorithm>
#include <optional>

#include "base/clock.h"

namespace base {

struct Backoff {
  Duration shortest{};
  Duration longest{};
  Duration wait{};  // The last one; zero after a success.
  Moment until;

  // `asked` is what the other side told us to wait, which may be more than `longest`.
  void Failed(Moment now, Duration asked = {}) {
    wait = std::clamp(2 * wait, shortest, longest);
    until = now + std::max(wait, asked);
  }
  void Succeeded() { wait = {}; }
};

struct RetryBudget {
  Backoff backoff;
  int left = 0;
  Duration longest_asked{};  // A server that asks for a longer wait is not waited for.
};

// Calls `attempt` until its result is final, `budget` is used up, or a stop is requested, and
// returns its last result. `passing(result)` gives nothing for a final result, and for a fault that
// may pass the wait that the other side asked for, or zero.
template <typename Attempt, typename Passing>
auto Retry(Clock& clock, const std::stop_token& stop, RetryBudget& budget, const Attempt& attempt,
           const Passing& passing) {
  while (true) {
    auto result = attempt();
    const std::optional<Duration> asked = passing(result);
    if (!asked || *asked > budget.longest_asked || budget.left == 0) return result;
    --budget.left;
    budget.backoff.Failed(clock.Now(), *asked);
    if (!clock.Sleep(budget.backoff.until - clock.Now(), stop)) return result;
  }
}

}  // namespace base
