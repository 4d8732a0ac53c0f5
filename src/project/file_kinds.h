#pragma once
// Classifies files by their names.
#include <string>
#include <string_view>

namespace trimtab::project {

inline constexpr std::string_view kBytecodeFolder = "__pycache__";

// The extension with its dot; empty if there is none.
std::string_view extension_of(std::string_view path);

bool is_code(std::string_view path);
// Whether the file is code or a program's config.
bool is_source(std::string_view path);
// Whether the file is documentation, a log or an editor's backup, and so seldom a program's input.
bool is_note_file(std::string_view path);

inline bool is_in_git_folder(std::string_view path) {
  return path.ends_with("/.git") || path.find("/.git/") < path.size();
}

// The source file of a compiled module in a __pycache__; empty for any other path.
std::string source_of_bytecode(const std::string& path);

}  // namespace trimtab::project
