// Reads what the lists do not tell: how containers exited, and whether their token volumes are
// gone.
#pragma once

#include <functional>

#include "base/backoff.h"
#include "cri/runtime.h"
#include "guard/node/observation.h"

namespace guard {

// What one reading leaves to the next.
struct ExitMemory {
  std::shared_ptr<const Exits> exits = std::make_shared<const Exits>();  // An exit never changes.
  TextMap<std::string, base::Backoff> unanswered;  // The containers whose status call hung.
};

struct ExitReader {
  using Look = std::function<Presence(const std::string& path)>;

  cri::Runtime& runtime;
  const base::Clock& clock;
  Look look;
  base::Duration patience{};  // As in base::Workers.

  // Adds to the observation what a plan may need. What cannot be read is left out, which keeps its
  // pod. The API must have been read already: a pod that it still had could get a new volume.
  [[nodiscard]] ExitMemory Read(const ExitMemory& before, Observation& observation) const;
};

}  // namespace guard
