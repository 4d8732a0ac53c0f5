#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "store/glob.h"

namespace trimtab {

// Whether the name is a tool's own metadata, which no program takes for data: .git, __pycache__, .DS_Store and so on.
bool is_tool_metadata(std::string_view name);
// Whether the name is such metadata, or anything else that tools leave in a folder of code, such as editors' backups.
bool is_tool_leftover(std::string_view name);
// Whether the folder is a Python virtual environment or a conda environment.
bool is_environment_folder(const std::string& path);

// The ignore files that apply within one folder, with git's semantics. A folder's .trimtabignore, or else its
// .amlignore, disables every .gitignore from there on down. Git's own exclude files differ between checkouts, so they
// do not count. Paths are absolute.
class IgnoreRules {
 public:
  // The rules in `folder`, from the ignore files up to the root of its repository, or outside one up to `top`. A
  // non-empty `ignore_file` is the name to read in place of .gitignore.
  static IgnoreRules leading_to(const std::string& folder, const std::string& top, const std::string& ignore_file);

  // The rules in a folder directly within this one.
  [[nodiscard]] IgnoreRules entering(const std::string& folder) const;
  // Whether an entry directly within this folder is ignored.
  [[nodiscard]] bool ignores(std::string_view path, bool is_folder) const;

 private:
  // One line of an ignore file.
  struct Rule {
    Glob pattern;
    bool negated = false;
    bool folders_only = false;
    bool anchored = false;  // matched against the path from the file's folder, else against the name
  };
  // One ignore file.
  struct RuleFile {
    std::string prefix;  // the file's folder, with a trailing slash
    std::vector<Rule> rules;
  };

  static std::vector<Rule> parse(std::string_view text);

  std::vector<std::shared_ptr<const RuleFile>> files_;  // outermost first
  std::string fallback_name_ = ".gitignore";
  bool own_format_ = false;
};

}  // namespace trimtab
