#include "store/ignore_rules.h"

#include <fnmatch.h>

#include <algorithm>

#include "core/text.h"
#include "core/unicode.h"
#include "os/file.h"

namespace trimtab {
namespace {

bool name_matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

bool glob_matches(std::string_view pattern, std::string_view path) {
  const std::vector<std::string> parts = split(pattern, '/');
  const std::vector<std::string> names = split(path, '/');
  // matched[n]: the parts so far can stand for the first n names.
  std::vector<bool> matched(names.size() + 1);
  matched[0] = true;
  for (const std::string& part : parts) {
    std::vector<bool> next(matched.size());
    const bool any_depth = part.size() > 1 && part.find_first_not_of('*') == std::string::npos;
    if (any_depth && &part != &parts.back()) next = matched;
    for (std::size_t count = 1; count < next.size(); ++count) {
      const bool extends = any_depth ? matched[count - 1] || next[count - 1]
                                     : matched[count - 1] && name_matches(part, names[count - 1]);
      next[count] = next[count] || extends;
    }
    matched = std::move(next);
  }
  return matched.back();
}

bool is_litter(std::string_view name) {
  static const std::vector<std::string> kPatterns = split(
      ".git .hg .svn .gitignore .trimtab .trimtabignore __pycache__ *.pyc *.pyo .ipynb_checkpoints .mypy_cache "
      ".pytest_cache .ruff_cache .tox .nox .idea .vscode .DS_Store ._* Thumbs.db .*.sw[op] *~ .#* .nfs[0-9a-f]* "
      "nohup.out slurm-[0-9]*.out",
      ' ');
  return std::ranges::any_of(kPatterns,
                             [text = std::string(name)](const std::string& one) { return name_matches(one, text); });
}

bool is_environment_folder(const std::string& path) {
  return os::is_file(path + "/pyvenv.cfg") || os::is_directory(path + "/conda-meta");
}

std::vector<IgnoreRules::Rule> IgnoreRules::parse(std::string_view text) {
  std::vector<Rule> rules;
  for (std::string& line : split(with_unix_line_ends(decode_unicode(text)), '\n')) {
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.pop_back();
    if (line.starts_with('#')) continue;
    Rule rule{.negated = line.starts_with('!'), .folders_only = line.ends_with('/')};
    if (rule.folders_only) line.pop_back();
    if (rule.negated) line.erase(0, 1);
    rule.anchored = line.find('/') != std::string::npos;
    rule.pattern = line.substr(line.starts_with('/') ? 1 : 0);
    if (!rule.pattern.empty()) rules.push_back(std::move(rule));
  }
  return rules;
}

IgnoreRules IgnoreRules::leading_to(const std::string& folder, const std::string& top) {
  std::vector<std::string> chain{folder};
  while (chain.back() != "/" && !os::exists(chain.back() + "/.git")) chain.push_back(os::parent_path(chain.back()));
  if (!os::exists(chain.back() + "/.git")) {
    const auto highest = std::ranges::find(chain, top);
    chain.erase((highest == chain.end() ? chain.begin() : highest) + 1, chain.end());
  }
  IgnoreRules rules;
  for (; !chain.empty(); chain.pop_back()) rules = rules.entering(chain.back());
  return rules;
}

IgnoreRules IgnoreRules::entering(const std::string& folder) const {
  const std::string prefix = folder.ends_with('/') ? folder : folder + "/";
  IgnoreRules inner = *this;
  auto text = os::try_read_file(prefix + ".trimtabignore");
  if (text && !own_format_) {
    inner.files_.clear();
    inner.own_format_ = true;
  }
  if (!inner.own_format_) text = os::try_read_file(prefix + ".gitignore");
  if (text) inner.files_.push_back(std::make_shared<const RuleFile>(RuleFile{prefix, parse(*text)}));
  return inner;
}

bool IgnoreRules::ignores(std::string_view path, bool is_folder) const {
  const std::string name = os::file_name(path);
  bool ignored = false;
  for (const auto& file : files_) {
    for (const Rule& rule : file->rules) {
      if (rule.negated != ignored || (rule.folders_only && !is_folder)) continue;
      if (rule.anchored ? glob_matches(rule.pattern, path.substr(file->prefix.size()))
                        : name_matches(rule.pattern, name)) {
        ignored = !rule.negated;
      }
    }
  }
  return ignored;
}

}  // namespace trimtab
