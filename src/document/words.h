#pragma once
// Small helpers for comparing the words and names that users write.
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab {

// Whether `word` is one of `words`, which are separated by spaces.
bool is_listed(std::string_view word, std::string_view words);

// The name of each item, as `name_of_item` gives it.
template <typename Range, typename Projection>
std::vector<std::string> names_by(const Range& items, Projection name_of_item) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name_of_item, item));
  return names;
}

// A hint for an unknown name: "did you mean 'x'?" if one of `names` is close, and else `lead` and a list of them.
std::string suggest_name(std::string_view word, std::span<const std::string> names, std::string_view lead);

}  // namespace trimtab
