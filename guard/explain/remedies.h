// What the owner of a workload that fills a list can do about it.
#pragma once

#include "guard/explain/causes.h"

namespace guard {

// Empty for ordinary running pods.
std::string Remedy(const Cause& cause);

}  // namespace guard
