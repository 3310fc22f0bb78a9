// Tells a configuration's form from its content.
#pragma once

#include <vector>

#include "guard/audit/rancher_form.h"

namespace guard::audit {

inline constexpr std::size_t kMaxInputBytes = std::size_t{4} << 20;

// Every controller manager in `text`. kNotFound if there is none.
absl::StatusOr<std::vector<Subject>> Recognise(const std::string& text, const std::string& source,
                                               Distribution distribution = Distribution::kAuto);

}  // namespace guard::audit
