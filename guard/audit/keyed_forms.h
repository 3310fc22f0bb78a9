// The forms that are only a key path in a YAML document.
#pragma once

#include <optional>

#include "guard/audit/subject.h"

namespace guard::audit {

// Nothing if the document is of none of these forms.
absl::StatusOr<std::optional<Subject>> ReadKeyedForm(const base::Yaml& document,
                                                     const std::string& source);

}  // namespace guard::audit
