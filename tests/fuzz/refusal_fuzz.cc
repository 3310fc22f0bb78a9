// A refusal that is read makes sense, and reads the same when it is written out again.
#include <fmt/core.h>

#include <cstdlib>

#include "cri/refusal.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto refusal = cri::ParseRefusal({reinterpret_cast<const char*>(data), size});
  if (!refusal) return 0;
  const std::string text = fmt::format("{} message larger than max ({} vs. {})",
                                       refusal->by_runtime ? "trying to send" : "Received",
                                       refusal->bytes, refusal->limit);
  if (refusal->limit == 0 || refusal->bytes <= refusal->limit || cri::ParseRefusal(text) != refusal)
    std::abort();
  return 0;
}
