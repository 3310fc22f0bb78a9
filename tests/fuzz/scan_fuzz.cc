// Whatever both accept, the wire scan and the generated parser read alike, however it is chunked.
#include <cstdlib>

#include "cri/scan.h"
#include "tests/support/oracle.h"

namespace guard::testing {
namespace {

template <typename Item, typename Response, typename Items>
void Check(std::string_view reply, std::size_t chunk, const Items& items_of) {
  const auto whole = cri::Scan<Item>(Chunks(reply, reply.size()));
  const auto pieces = cri::Scan<Item>(Chunks(reply, chunk));
  if (whole.ok() != pieces.ok()) std::abort();
  if (!whole.ok()) return;
  if (whole->items != pieces->items || whole->bytes != reply.size()) std::abort();
  Response parsed;
  if (parsed.ParseFromString(std::string(reply)) && !Agree(whole->items, items_of(parsed)))
    std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view reply(reinterpret_cast<const char*>(data), size);
  const std::size_t chunk = 1 + size % 23;
  Check<cri::Container, v1::ListContainersResponse>(
      reply, chunk, [](const auto& parsed) -> const auto& { return parsed.containers(); });
  Check<cri::Sandbox, v1::ListPodSandboxResponse>(
      reply, chunk, [](const auto& parsed) -> const auto& { return parsed.items(); });
  return 0;
}

}  // namespace guard::testing
