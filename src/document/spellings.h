#pragma once
// What a user who writes a word that trimtab does not know has probably meant.
#include <span>
#include <string>
#include <string_view>

namespace trimtab {

struct KeyGuess {
  std::string key;  // the one of the known keys that was meant, if any
  std::string hint;
};

// `scope` names the kind of map: "" at the top, "limits", "parameter", "search" and so on.
KeyGuess guess_key(std::string_view word, std::string_view scope, std::span<const std::string> known);

// A hint for a word that is none of `known`. It also knows the words that other tuners use.
std::string guess_word(std::string_view word, std::span<const std::string> known);

// "did you mean 'x'?" if a name is close, else a list of them that starts with `lead`.
std::string suggest_name(std::string_view word, std::span<const std::string> names, std::string_view lead);

}  // namespace trimtab
