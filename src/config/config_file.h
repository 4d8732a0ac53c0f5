#pragma once
// Reads a config file of any dialect and kind. As in load.h, each function throws InputError with all that is wrong.
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "config/load.h"
#include "config/pipeline.h"

namespace trimtab {

using LoadedConfig = std::variant<LoadedSpec, LoadedPipeline>;

// Why a file is loaded. A file written for another tool is often checked away from its scripts and data, so under
// kCheck a missing path in such a file is only a warning.
enum class Purpose : std::uint8_t { kRun, kCheck };

LoadedConfig load_config(const std::string& path, const Schemas& schemas,
                         const std::vector<std::string>& overrides = {}, Purpose purpose = Purpose::kRun);

// A config file, translated into trimtab's own format.
struct ConvertedConfig {
  std::string format;  // the dialect of the original
  std::string yaml;    // means the same as the original, if saved in the original's folder
  Value document;
  std::vector<std::string> warnings;
};

ConvertedConfig convert_config(const std::string& path, const Schemas& schemas,
                               const std::vector<std::string>& overrides = {});

}  // namespace trimtab
