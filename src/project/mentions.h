#pragma once
#include <set>
#include <string>
#include <string_view>

namespace trimtab::project {

// The names that a project's code and configs contain. They suggest which of the files and folders around the
// project its trials will use, such as ../data. That is a guess, which errs both ways.
class Mentions {
 public:
  // In a config or a shell script, a path needs no quotes.
  void add(std::string_view text, bool has_bare_paths);

  // How many folders up some line seems to lead, at most.
  [[nodiscard]] int levels_up() const { return levels_up_; }
  // As the start of a path.
  [[nodiscard]] bool name_path(std::string_view name) const;
  // Anywhere, as an import would.
  [[nodiscard]] bool name_module(std::string_view name) const { return words_.contains(name); }

 private:
  std::set<std::string, std::less<>> words_;
  std::set<std::string, std::less<>> path_starts_;  // each with its dot, if it has one
  int levels_up_ = 0;
};

}  // namespace trimtab::project
