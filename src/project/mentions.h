#pragma once
#include <set>
#include <string>
#include <string_view>

namespace trimtab::project {

// The names that a project's code and configs contain. They tell which of the files and folders around the project
// belong to it, such as ../data, and which are strangers' that merely lie beside it.
class Mentions {
 public:
  void add(std::string_view text);

  // Whether some text seems to lead out of its folder.
  [[nodiscard]] bool climb() const { return climbs_; }
  // As a path or a part of one.
  [[nodiscard]] bool name_path(std::string_view name) const;
  // Anywhere, as an import would.
  [[nodiscard]] bool name_module(std::string_view name) const { return words_.contains(name); }

 private:
  std::set<std::string, std::less<>> words_;
  std::set<std::string, std::less<>> path_starts_;  // the words that follow a quote or a slash
  bool climbs_ = false;
};

}  // namespace trimtab::project
