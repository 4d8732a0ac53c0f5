#pragma once
#include <optional>
#include <string>

#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab {

// A URL, or one of Azure ML's names for data, such as azureml:iris:1.
bool is_address(std::string_view text);

// A path as written, but for a leading ~. Reports one that leads to nothing from `folder`.
std::optional<std::string> read_path(const Node* node, const std::string& folder, Diagnostics& diagnostics);

inline constexpr std::size_t kMostDocumentBytes = std::size_t{16} << 20;
inline constexpr std::size_t kMostTableBytes = std::size_t{512} << 20;

// The bytes of a file that the user named as `what`, or for "-" of the standard input.
// Throws InputError for one that is too large, and for a missing one, suggesting a neighbour.
std::string read_named_file(const std::string& path, std::string_view what, std::size_t most_bytes = kMostTableBytes);

// For read_document. Of a file that is too large, only enough for that to refuse it. Nullopt when it cannot be read.
std::optional<std::string> try_read_document_file(const std::string& path);

}  // namespace trimtab
