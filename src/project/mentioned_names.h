#pragma once
#include <set>
#include <string>
#include <string_view>

namespace trimtab::project {

// The names that appear in a project's code and configs. They suggest which files and folders above the project its
// trials will use, such as ../data. The guess can be wrong either way.
class MentionedNames {
 public:
  // Scans a file's text. `has_bare_paths` is for configs and shell scripts, where a path needs no quotes.
  void add(std::string_view text, bool has_bare_paths);

  // The most folders that any line seems to go up.
  [[nodiscard]] int levels_up() const { return levels_up_; }
  // Whether the name appears at the start of a path.
  [[nodiscard]] bool mentions_path(std::string_view name) const;
  // Whether the name appears anywhere, as it would in an import.
  [[nodiscard]] bool mentions_module(std::string_view name) const { return words_.contains(name); }

 private:
  std::set<std::string, std::less<>> words_;
  std::set<std::string, std::less<>> path_starts_;  // the first word of each path, with its leading dot if it has one
  int levels_up_ = 0;
};

}  // namespace trimtab::project
