#pragma once
#include <span>
#include <string_view>

namespace trimtab::agent {

// A Python file that is built into the binary, for hosts where the package is not installed.
struct SourceFile {
  std::string_view path;
  std::string_view text;
};

std::span<const SourceFile> sdk_sources();
// The source of python/nni_stand_in.py, which `import nni` finds in trials that lack NNI.
std::string_view nni_stand_in_source();
// The files of python/wandb_hook.
std::span<const SourceFile> wandb_hook_sources();

// Both throw os::Error. The SDK goes into home::kPython, which trials find at the end of their PYTHONPATH.
void install_source(std::string_view folder, const SourceFile& source);
void install_sdk();

}  // namespace trimtab::agent
