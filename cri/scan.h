// Reads a list reply straight from its wire bytes.
#pragma once

#include <span>
#include <string_view>

#include "base/status.h"
#include "cri/snapshot.h"

namespace cri {

// `chunks` is the reply in the pieces that it arrived in. Records point into them, so the caller
// adds their owner to the list's storage. Item is Container or Sandbox.
template <typename Item>
absl::StatusOr<List<Item>> Scan(std::span<const std::string_view> chunks);

}  // namespace cri
