#pragma once
#include <string>

#include "config/dialect.h"

namespace trimtab::dialects::nni {

// NNI's experiment configs, v1 and v2, and its search-space files.
extern const config::Dialect kDialect;

}  // namespace trimtab::dialects::nni

namespace trimtab::config {

// A config's `experimentWorkingDirectory` as written; empty when it has none. Throws InputError.
std::string nni_working_directory(const std::string& config_path);
// The search space in a file, still in NNI's form. Throws InputError.
Value read_nni_space_file(const std::string& path);

}  // namespace trimtab::config
