// Seeded random choices. A failure prints its seed, which replays it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

namespace guard::testing {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t Any() { return engine_(); }
  std::uint32_t Below(std::uint64_t bound) { return static_cast<std::uint32_t>(Any() % bound); }
  bool OneIn(std::uint64_t odds) { return Below(odds) == 0; }

  template <typename T>
  T Of(std::initializer_list<T> choices) {
    return *(choices.begin() + Below(choices.size()));
  }

  std::string Hex(std::size_t length) {
    std::string text(length, '0');
    for (char& digit : text) digit = "0123456789abcdef"[Below(16)];
    return text;
  }

  std::string Bytes(std::size_t longest) {
    std::string text(Below(longest + 1), '\0');
    for (char& byte : text) byte = static_cast<char>(Any());
    return text;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace guard::testing
