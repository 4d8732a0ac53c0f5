#include "project/mentioned_names.h"

#include <algorithm>
#include <cctype>

#include "core/text.h"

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

// Whether the ".." at this position is a folder, and not an ellipsis, a range such as 1..9, or a sentence's end.
bool is_parent_folder(std::string_view line, std::size_t at) {
  const char before = at > 0 ? line[at - 1] : ' ';
  const char after = at + 2 < line.size() ? line[at + 2] : ' ';
  return after == '/' || (before != '.' && after != '.' && !is_in_word(before) && !is_in_word(after));
}

int levels_up_in(std::string_view line) {
  const auto has = [line](std::string_view part) { return line.find(part) != std::string_view::npos; };
  int steps = 0;
  int dots = 0;
  for (const std::string_view token : {"..", ".parent", "dirname", "pardir"}) {
    for (std::size_t at = line.find(token); at != std::string_view::npos; at = line.find(token, at + token.size())) {
      const std::string_view rest = line.substr(at + token.size());
      const bool has_index = rest.starts_with("s[") && rest.size() > 2 && std::isdigit(rest[2]) != 0;
      if (token != "..") {
        steps += has_index ? rest[2] - '0' + 1 : 1;
      } else if (is_parent_folder(line, at)) {
        ++dots;
      }
    }
  }
  // The first step up from a script leads only to the script's own folder.
  const bool starts_at_script = has("__file__") || has("$0") || has("BASH_SOURCE");
  return dots + steps - (starts_at_script && steps > 0 ? 1 : 0);
}

// A neighbour's name comes first in a path, or after ".." or a variable. /mnt/scratch/data does not name ../data.
bool follows_a_folder(std::string_view text, std::size_t at) {
  if (at < 2 || text[at - 1] != '/' || !is_in_word(text[at - 2])) return false;
  std::size_t start = at - 2;
  while (start > 0 && is_in_word(text[start - 1])) --start;
  return start == 0 || (text[start - 1] != '$' && text[start - 1] != '%');
}

// The folders on the way to an interpreter or an installed package have nothing to do with the project.
bool leads_into_an_environment(std::string_view text, std::size_t at) {
  constexpr std::size_t kLongestPath = 256;
  const auto is_in_path = [](unsigned char byte) {
    return is_in_word(byte) || std::string_view("/.-").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  const std::string_view ahead = text.substr(at, kLongestPath);
  const std::string_view rest(ahead.begin(), std::ranges::find_if_not(ahead, is_in_path));
  return rest.find("/bin/python") != std::string_view::npos || rest.find("/lib/python") != std::string_view::npos;
}

}  // namespace

void MentionedNames::add(std::string_view text, bool has_bare_paths) {
  for (const std::string& line : split(text, '\n')) levels_up_ = std::max(levels_up_, levels_up_in(line));
  for_each_word(text, [&](std::string_view word, std::size_t at) {
    if (!words_.contains(word)) words_.emplace(word);
    if (at > 0 && text[at - 1] == '.') word = text.substr(--at, word.size() + 1);
    const std::string_view openers = has_bare_paths ? "/\"' =\t[," : "/\"'";
    const bool starts_path = at > 0 && openers.find(text[at - 1]) != std::string_view::npos;
    if (!starts_path || path_starts_.contains(word)) return;
    if (!follows_a_folder(text, at) && !leads_into_an_environment(text, at)) path_starts_.emplace(word);
  });
}

bool MentionedNames::mentions_path(std::string_view name) const {
  int words = 0;
  bool has_all = true;
  for_each_word(name, [&](std::string_view word, std::size_t at) {
    has_all =
        (words++ == 0 ? path_starts_.contains(name.substr(0, at + word.size())) : words_.contains(word)) && has_all;
  });
  return has_all && words > 0;
}

}  // namespace trimtab::project
