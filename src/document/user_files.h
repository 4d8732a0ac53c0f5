#pragma once
// Paths and files that the user names, with errors that suggest what was meant.
#include <optional>
#include <string>

#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab {

// Reads a path, and expands a leading ~. Reports a path that does not exist, as seen from `folder`.
std::optional<std::string> read_path(const Node* node, const std::string& folder, Diagnostics& diagnostics);

// A file's name without its folder and its extension.
std::string file_stem(const std::string& path);

inline constexpr std::size_t kMostDocumentBytes = std::size_t{16} << 20;
inline constexpr std::size_t kMostTableBytes = std::size_t{512} << 20;

// The bytes of a file that the user named as `what`, or for "-" of the standard input.
// Throws InputError for a file that is too large, or is missing; the message then suggests a similar name.
std::string read_named_file(const std::string& path, std::string_view what, std::size_t most_bytes = kMostTableBytes);

// A file's bytes for read_document, or nullopt if the file cannot be read. Of a file that is too large, only enough is
// read for read_document to refuse it.
std::optional<std::string> try_read_document_file(const std::string& path);

}  // namespace trimtab
