// What a dry run and `inspect` show. It is never carried out.
#pragma once

#include "guard/plan/plan.h"

namespace guard {

class Forecast {
 public:
  // `now` must outlast it, and must have been made with `policy`.
  Forecast(const Plan& now, const Policy& policy, const State& state = {});

  // `now` itself, unless it has a recovery to do first. Then it is the plan for the node as that
  // recovery would leave it, with the same items in the same places.
  [[nodiscard]] const Plan& plan() const { return after_recovery_ ? *after_recovery_ : now_; }

 private:
  const Plan& now_;
  std::optional<Plan> after_recovery_;
};

}  // namespace guard
