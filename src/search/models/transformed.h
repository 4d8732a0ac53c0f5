#pragma once
#include <functional>
#include <type_traits>
#include <vector>

namespace trimtab {

// What `function` gives for each item, in order. It may be a pointer to a member.
template <typename Range, typename Function>
auto transformed(const Range& items, Function function) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Function&, decltype(*items.begin())>>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace trimtab
