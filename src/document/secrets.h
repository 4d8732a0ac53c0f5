#pragma once
#include <optional>
#include <string>

namespace trimtab {

// The text at FILE#KEY in a YAML or JSON file, where KEY is a path such as hosts[0].password. Nullopt if there is none.
std::optional<std::string> read_secret(const std::string& file_and_key);

}  // namespace trimtab
