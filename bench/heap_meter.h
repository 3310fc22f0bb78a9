// Counts what this program allocates with new.
#pragma once

#include <cstddef>
#include <functional>

namespace guard::bench {

struct HeapUse {
  std::size_t allocations = 0;
  std::size_t peak_bytes = 0;
};

HeapUse MeasureHeap(const std::function<void()>& job);

}  // namespace guard::bench
