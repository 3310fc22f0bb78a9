// `inspect containers` and `inspect pods`: crictl's columns, plus size and verdict.
#pragma once

#include <vector>

#include "guard/plan/plan.h"
#include "guard/report/document.h"
#include "guard/report/terminal.h"

namespace guard::report {

// Item is cri::Container or cri::Sandbox. Choosing, sorting and measuring the rows needs no plan,
// so it can be done while the plan is made.
template <typename Item>
class ItemList {
 public:
  ItemList(const cri::List<Item>& list, base::Time now, const Settings& settings);
  void Print(const Plan& plan) const;

 private:
  const cri::List<Item>& list_;
  base::Time now_;
  const Settings& settings_;
  std::vector<Index> rows_;
  Columns columns_;
};

absl::Status CheckNamePattern(std::string_view pattern);
// One entry of those lists.
Document DescribeItem(const Observation& observation, const Plan& plan, Step item);

}  // namespace guard::report
