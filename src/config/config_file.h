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

// A file written for another tool is often checked away from its scripts and data, so there a missing path is only a
// warning until it is run.
enum class Purpose : std::uint8_t { kRun, kCheck };

LoadedConfig load_config(const std::string& path, const Schemas& schemas,
                         const std::vector<std::string>& overrides = {}, Purpose purpose = Purpose::kRun);

struct ConvertedConfig {
  std::string format;  // the dialect that it was written in
  std::string yaml;    // means the same, when it lies in the same folder
  Value document;
  std::vector<std::string> warnings;
};

// The file in trimtab's own dialect.
ConvertedConfig convert_config(const std::string& path, const Schemas& schemas,
                               const std::vector<std::string>& overrides = {});

}  // namespace trimtab
