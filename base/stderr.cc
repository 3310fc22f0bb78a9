#include "base/stderr.h"

#include <unistd.h>

#include "base/write_queue.h"

namespace base {
namespace {

// It is never destroyed, since any thread may log until the process ends.
WriteQueue& StderrQueue() {
  static auto* const queue =
      new WriteQueue([](std::string_view text) { WriteAll(STDERR_FILENO, text); });
  return *queue;
}

}  // namespace

bool WriteStderr(std::string_view text) { return StderrQueue().Push(text); }

void FlushStderr(Duration patience) { StderrQueue().Flush(patience); }

}  // namespace base
