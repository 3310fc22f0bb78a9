// How to set the threshold in each form, ready to paste.
#pragma once

#include <cstdint>
#include <string>

#include "guard/audit/finding.h"

namespace guard::audit {

// Lines of printable text.
std::string Remedy(const Finding& finding, std::int64_t value);

// What keeps an edit of kubeadm's manifest from being undone.
std::string KubeadmReminder(std::int64_t value);

}  // namespace guard::audit
