#pragma once
// JSON turns a float that is not finite into text, and a tuple into a list. Where parameters travel as JSON, a list of
// those places goes beside them, under the same key with `_types` appended. Each entry is a type and then a path:
//
//   "params": {"clip": "Infinity", "sizes": [[3, 3]]}, "params_types": [["float", "clip"], ["tuple", "sizes", 0]]
//
// python/trimtab/_parameters.py reads the same list.
#include <string_view>

#include "core/value.h"

namespace trimtab {

// The list described above, or null where JSON loses nothing. A tuple's entry comes after the entries of its items.
Value types_lost_in_json(const Value& value);

// Adds the list for the member `key` to the map, if that member needs one.
Value with_types_noted(Value map, std::string_view key);

// The member `key` of a map that was read from JSON, with the types that were noted. Null when it is absent.
// Throws FormatError if the list does not fit the member.
Value typed_member(const Value& map, std::string_view key);

}  // namespace trimtab
