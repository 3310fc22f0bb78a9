// k3s and RKE2 share a file format, but not a default.
#pragma once

#include <cstdint>

namespace guard::audit {

enum class Distribution : std::uint8_t { kAuto, kK3s, kRke2 };

}  // namespace guard::audit
