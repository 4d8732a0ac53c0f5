#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "store/glob.h"

namespace trimtab {

// What tools keep for themselves and no program takes for data: .git, __pycache__, .DS_Store and a few more.
bool is_bookkeeping(std::string_view name);
// That, and all else that tools leave behind in a folder of code, such as editors' backups.
bool is_litter(std::string_view name);
// A Python virtual environment or a conda environment.
bool is_environment_folder(const std::string& path);

// The ignore files that apply within one folder, with git's semantics. A folder's .trimtabignore, or else its
// .amlignore, sets aside every .gitignore from there on down. Git's own exclude files differ between checkouts, so they
// do not count. Paths are absolute.
class IgnoreRules {
 public:
  // For `folder`, with the files above it up to the root of its repository; outside one, up to `top`.
  // `ignore_file`, if not empty, counts in place of .gitignore.
  static IgnoreRules leading_to(const std::string& folder, const std::string& top, const std::string& ignore_file);

  // For a folder directly within this one.
  [[nodiscard]] IgnoreRules entering(const std::string& folder) const;
  // For an entry directly within this folder.
  [[nodiscard]] bool ignores(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    Glob pattern;
    bool negated = false;
    bool folders_only = false;
    bool anchored = false;  // matched against the path from the file's folder, else against the name
  };
  struct RuleFile {
    std::string prefix;  // its folder, with a slash
    std::vector<Rule> rules;
  };

  static std::vector<Rule> parse(std::string_view text);

  std::vector<std::shared_ptr<const RuleFile>> files_;  // outermost first
  std::string fallback_name_ = ".gitignore";
  bool own_format_ = false;
};

}  // namespace trimtab
