#include "document/words.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace trimtab {

bool is_listed(std::string_view word, std::string_view words) {
  for (std::size_t start = 0, end = 0; start <= words.size(); start = end + 1) {
    end = std::min(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == word) return true;
  }
  return false;
}

std::string suggest_name(std::string_view word, std::span<const std::string> names, std::string_view lead) {
  constexpr std::size_t kMostNames = 30;
  if (const auto closest = closest_word(word, names)) return fmt::format("did you mean '{}'?", *closest);
  return fmt::format("{} {}{}", lead, join(names.first(std::min(names.size(), kMostNames)), ", "),
                     names.size() > kMostNames ? ", ..." : "");
}

}  // namespace trimtab
