// The flags of `logs`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace guard::logs {

struct Options {
  std::string container;
  bool previous = false;
  std::optional<std::uint64_t> tail;
  bool timestamps = false;
  std::string folder = "/var/log/pods";
};

}  // namespace guard::logs
