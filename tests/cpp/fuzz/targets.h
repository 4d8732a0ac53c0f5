#pragma once
// The readers of outside bytes, as `make fuzz` and the replay of its findings both drive them.
#include <span>
#include <string_view>

namespace trimtab::fuzz {

struct Target {
  std::string_view name;  // also of its folder in tests/fuzz/inputs
  // Returns whether the input was taken. It throws only for a fault: a refusal of the wrong kind, or a broken promise.
  bool (*read)(std::string_view bytes);
};

std::span<const Target> targets();

}  // namespace trimtab::fuzz
