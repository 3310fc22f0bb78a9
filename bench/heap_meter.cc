#include "bench/heap_meter.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

// The benchmarks have one thread.
std::size_t allocations = 0;
std::size_t live_bytes = 0;
std::size_t peak_bytes = 0;

void* Counted(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  ++allocations;
  peak_bytes = std::max(peak_bytes, live_bytes += malloc_usable_size(block));
  return block;
}

void Release(void* block) {
  live_bytes -= malloc_usable_size(block);
  std::free(block);
}

}  // namespace

void* operator new(std::size_t size) { return Counted(std::malloc(size)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return Counted(memalign(static_cast<std::size_t>(alignment), size));
}
void operator delete(void* block) noexcept { Release(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { Release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { Release(block); }

namespace guard::bench {

HeapUse MeasureHeap(const std::function<void()>& job) {
  const std::size_t before = peak_bytes = live_bytes;
  allocations = 0;
  job();
  return {allocations, peak_bytes - before};
}

}  // namespace guard::bench
