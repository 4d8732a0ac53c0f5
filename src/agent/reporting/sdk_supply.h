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

// python/nni_stand_in.py. It has a folder of its own, which only trials that speak NNI's protocol are shown.
std::string_view nni_stand_in_source();
inline constexpr const char* kNniStandInFolder = "agent/python-nni";
void supply_nni_stand_in();

}  // namespace trimtab::agent
