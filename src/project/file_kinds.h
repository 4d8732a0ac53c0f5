#pragma once
// What a file's name says of it.
#include <string>
#include <string_view>

namespace trimtab::project {

inline constexpr std::string_view kBytecodeFolder = "__pycache__";

// With its dot; empty for none.
std::string_view extension_of(std::string_view path);

bool is_code(std::string_view path);
// Code, or a program's config.
bool is_source(std::string_view path);
// Written for people or by tools, and seldom a program's input: notes, logs and editors' backups.
bool is_notes(std::string_view path);

inline bool is_gits(std::string_view path) { return path.ends_with("/.git") || path.find("/.git/") < path.size(); }

// The source of a file in a __pycache__, or empty if it is no compiled module.
std::string source_of_bytecode(const std::string& path);

}  // namespace trimtab::project
