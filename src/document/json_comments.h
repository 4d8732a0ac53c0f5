#pragma once
#include <string>
#include <string_view>

namespace trimtab {

// JSON as editors allow it, with spaces in place of its // and /* */ comments and of each comma before a closing
// bracket. Every other byte keeps its line and its offset.
std::string without_json_comments(std::string_view text);

}  // namespace trimtab
