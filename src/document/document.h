#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab {

// What to do with tags outside YAML's core schema. A template may hold tags that only the user's program knows.
enum class ForeignTags : std::uint8_t { kRefuse, kKeep };

// Reads one YAML or JSON document, with aliases and `<<` expanded. `name` is the file's name, for messages.
// Nullopt, and an error, when the syntax is too broken to go on.
std::optional<Node> read_document(std::string name, std::string_view bytes, Diagnostics& diagnostics,
                                  ForeignTags tags = ForeignTags::kRefuse);

// Turns JSON as editors allow it into plain JSON: spaces replace // and /* */ comments, and each comma before a closing
// bracket. Every other byte keeps its line and its offset.
std::string without_json_comments(std::string_view text);

// Whether the text, which has no comments, is read as JSON rather than as YAML.
bool is_json_document(std::string_view text);

// A value from the command line: YAML if it starts with a bracket or a quote and is well-formed, else one scalar.
Node read_argument(std::string_view text, const Position& at = {});

}  // namespace trimtab
