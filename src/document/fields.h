#pragma once
// Reads nodes as typed values. Each reader takes null for an absent node, and returns nullopt for a node that is absent
// or wrong. It reports a wrong one.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "document/diagnostics.h"
#include "document/node.h"
#include "document/words.h"

namespace trimtab {

// A double holds every whole number up to this one.
constexpr double kLargestWhole = 9007199254740992.0;

// The node's value, shortened and quoted for a message.
std::string found(const Node& node);
// Reports "'PATH' must be EXPECTED (found VALUE)".
void refuse(const Node& node, std::string_view expected, std::string hint, Diagnostics& diagnostics);
// Whether the node is present and is a map. Reports any other value, with `example` as the way to write it.
bool expect_map(const Node* node, std::string_view example, Diagnostics& diagnostics);

// Whether `name` is one of `names`. If not, reports "OWNER has no WHAT 'NAME'" and suggests one.
bool check_declared(const std::string& name, const std::vector<std::string>& names, std::string_view what,
                    std::string_view owner, const Position& at, Diagnostics& diagnostics);

// Any scalar but null, as it was spelled.
std::optional<std::string> read_text(const Node* node, Diagnostics& diagnostics);

std::optional<bool> read_flag(const Node* node, Diagnostics& diagnostics);
// The number must be finite.
std::optional<double> read_number(const Node* node, Diagnostics& diagnostics);
// A whole number may also be written as 1e3 or 10.0.
std::optional<std::int64_t> read_integer(const Node* node, Diagnostics& diagnostics, std::int64_t least = INT64_MIN);
// Seconds, or with units: 500ms, 10m, 1h30m, 2d, 01:30:00.
std::optional<Millis> read_duration(const Node* node, Diagnostics& diagnostics);
// Bytes, or with a unit in powers of 1024: 512MB, 16G, 1.5GiB.
std::optional<std::int64_t> read_size(const Node* node, Diagnostics& diagnostics);
// Regular expressions for the texts that read_duration and read_size accept.
std::string duration_pattern();
std::string size_pattern();

}  // namespace trimtab
