#pragma once
#include <span>
#include <string_view>

namespace trimtab::agent {

struct SourceFile {
  std::string_view path;
  std::string_view text;
};

// The Python files built into the binary.
std::span<const SourceFile> sdk_sources();

// Writes them into home::kPython, which trials find at the end of their PYTHONPATH.
void supply_sdk();

}  // namespace trimtab::agent
