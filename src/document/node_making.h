#pragma once
// For dialects, which build a native document.
#include <string>

#include "document/node.h"

namespace trimtab {

Node empty_map(const Position& at);
// Text that is written without quotes if that is safe.
Node text_node(const std::string& text, const Position& at);
// A value that messages trace back to `origin`. All its texts are as by text_node.
Node derived_node(const Value& value, const Node& origin);

}  // namespace trimtab
