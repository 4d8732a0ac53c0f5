#pragma once
// Guesses what a user meant by a key or a word that trimtab does not know. Often it is another tuner's word.
#include <span>
#include <string>
#include <string_view>

namespace trimtab::config {

// The known key that an unknown one probably stands for, and a hint that says so.
struct KeyGuess {
  std::string key;  // empty if no known key comes close
  std::string hint;
};

// `scope` names the kind of map that holds the key: "" at the top level, "limits", "parameter", "search" and so on.
KeyGuess guess_key(std::string_view word, std::string_view scope, std::span<const std::string> known);

// A hint for a value that is none of the `known` words.
std::string guess_word(std::string_view word, std::span<const std::string> known);

}  // namespace trimtab::config
