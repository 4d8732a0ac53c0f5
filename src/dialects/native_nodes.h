#pragma once
// Makes the nodes of the document in trimtab's own format that a dialect translates its file into.
#include <string>

#include "document/node.h"

namespace trimtab::dialects {

Node empty_map(const Position& at);
// A text that `trimtab convert` writes without quotes if that is safe.
Node text_node(const std::string& text, const Position& at);
// A value that messages trace back to `origin`. Its texts are made by text_node.
Node derived_node(const Value& value, const Node& origin);

}  // namespace trimtab::dialects
