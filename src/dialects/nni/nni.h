#pragma once
// NNI's experiment configs, v1 and v2, and its search-space files.
#include <string>

#include "config/dialect.h"

namespace trimtab::config {

bool is_nni(const Node& root);
// Its `experimentName`; empty when it has none.
std::string nni_name(const Node& root);
Node nni_to_native(Node root, Translation& translation, Diagnostics& diagnostics);

// For nnictl. Both throw InputError.
// A config's `experimentWorkingDirectory` as written; empty when it has none.
std::string nni_working_directory(const std::string& config_path);
Value read_nni_space_file(const std::string& path);

}  // namespace trimtab::config
