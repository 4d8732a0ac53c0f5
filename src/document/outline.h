#pragma once
// Where each value of a YAML or JSON document stands in its text, so that the text can be edited in place.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab {

// One value and the byte offsets of its text. Unlike a Node, an Outline shows what is written: an alias is not
// expanded, and `<<` is a key like any other.
struct Outline {
  enum class Kind : std::uint8_t { kScalar, kAlias, kList, kMap };

  Kind kind = Kind::kScalar;
  bool is_block = false;  // a list or a map without brackets, or a scalar after | or >
  std::string anchor;     // the anchor that the value sets, or that an alias names
  std::size_t begin = 0;  // at its anchor or tag, if it has one
  std::size_t inner = 0;  // of a list or a map: after its bracket, or else at its first entry
  std::size_t end = 0;
  std::vector<Outline> children;

  std::string key;  // in the map that holds it
  std::size_t key_begin = 0;
  std::size_t key_end = 0;
};

// read_document must accept the text without errors. An empty document gives an empty scalar at its end.
Outline outline_of(std::string_view text);

}  // namespace trimtab
