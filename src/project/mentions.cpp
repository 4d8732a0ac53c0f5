#include "project/mentions.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace trimtab::project {
namespace {

bool is_in_word(unsigned char byte) { return byte >= 0x80 || byte == '_' || std::isalnum(byte) != 0; }

// Calls `visit` with each word and its position.
template <typename Visit>
void for_each_word(std::string_view text, const Visit& visit) {
  for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_in_word)) != text.end();) {
    const auto* const end = std::find_if_not(at, text.end(), is_in_word);
    visit(std::string_view(at, end), static_cast<std::size_t>(at - text.begin()));
    at = end;
  }
}

}  // namespace

void Mentions::add(std::string_view text) {
  constexpr std::array kWaysUp = {"../", "/..", "\"..\"", "'..'", "cd ..", "=..", ".parent", "dirname", "pardir"};
  climbs_ = climbs_ || std::ranges::any_of(kWaysUp, [text](const char* way) { return text.find(way) < text.size(); });
  for_each_word(text, [this, text](std::string_view word, std::size_t at) {
    if (!words_.contains(word)) words_.emplace(word);
    const bool starts_path = at > 0 && std::string_view("/\"'").find(text[at - 1]) != std::string_view::npos;
    if (starts_path && !path_starts_.contains(word)) path_starts_.emplace(word);
  });
}

bool Mentions::name_path(std::string_view name) const {
  int words = 0;
  bool has_all = true;
  for_each_word(name, [&](std::string_view word, std::size_t /*at*/) {
    has_all = (words++ == 0 ? path_starts_ : words_).contains(word) && has_all;
  });
  return has_all && words > 0;
}

}  // namespace trimtab::project
