#pragma once
#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

namespace trimtab {

// Finds the items of one vector by name. It scans while the items or the searches are few, and builds a hash index once
// both are many. Between calls the vector may only grow at its end.
template <typename Item, std::string Item::* Name>
class NameIndex {
 public:
  Item* find(std::vector<Item>& items, const std::string& name) {
    constexpr std::size_t kFew = 32;
    if (items.size() <= kFew || ++searches_ <= kFew) {
      const auto found = std::ranges::find(items, name, Name);
      return found == items.end() ? nullptr : &*found;
    }
    for (; indexed_ < items.size(); ++indexed_) positions_.emplace(items[indexed_].*Name, indexed_);
    const auto found = positions_.find(name);
    return found == positions_.end() ? nullptr : &items[found->second];
  }

 private:
  std::unordered_map<std::string, std::size_t> positions_;
  std::size_t indexed_ = 0;
  std::size_t searches_ = 0;
};

}  // namespace trimtab
