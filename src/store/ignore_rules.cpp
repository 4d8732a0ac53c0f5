#include "store/ignore_rules.h"

#include <algorithm>

#include "core/text.h"
#include "core/unicode.h"
#include "os/file.h"

namespace trimtab {
namespace {

std::vector<Glob> globs_of(std::string_view patterns) {
  std::vector<Glob> globs;
  for (const std::string& pattern : split(patterns, ' ')) globs.emplace_back(pattern);
  return globs;
}

bool any_glob_matches(const std::vector<Glob>& globs, std::string_view name) {
  return std::ranges::any_of(globs, [name](const Glob& glob) { return glob.matches(name); });
}

// Keeps a trailing space that a backslash protects.
void drop_trailing_spaces(std::string& line) {
  std::size_t end = 0;
  for (std::size_t index = 0; index < line.size(); ++index) {
    if (line[index] == ' ') continue;
    if (line[index] == '\\') ++index;
    end = index + 1;
  }
  line.resize(std::min(end, line.size()));
}

}  // namespace

bool is_tool_metadata(std::string_view name) {
  static const auto kGlobs = globs_of(".git .hg .svn .trimtab __pycache__ .ipynb_checkpoints .DS_Store .nfs[0-9a-f]*");
  return any_glob_matches(kGlobs, name);
}

bool is_tool_leftover(std::string_view name) {
  static const auto kGlobs = globs_of(
      ".gitignore .trimtabignore .amlignore *.pyc *.pyo .mypy_cache .pytest_cache .ruff_cache .tox .nox .idea .vscode "
      "._* Thumbs.db .*.sw[op] *~ .#* nohup.out slurm-[0-9]*.out");
  return is_tool_metadata(name) || any_glob_matches(kGlobs, name);
}

bool is_environment_folder(const std::string& path) {
  return os::is_file(path + "/pyvenv.cfg") || os::is_directory(path + "/conda-meta");
}

std::vector<IgnoreRules::Rule> IgnoreRules::parse(std::string_view text) {
  std::vector<Rule> rules;
  for (std::string& line : split(with_unix_line_ends(decode_unicode(text)), '\n')) {
    drop_trailing_spaces(line);
    if (line.starts_with('#')) continue;
    const bool negated = line.starts_with('!');
    const bool folders_only = line.ends_with('/');
    if (folders_only) line.pop_back();
    if (negated) line.erase(0, 1);
    const bool anchored = line.find('/') != std::string::npos;
    if (line.starts_with('/')) line.erase(0, 1);
    if (!line.empty()) rules.push_back({Glob(line), negated, folders_only, anchored});
  }
  return rules;
}

IgnoreRules IgnoreRules::leading_to(const std::string& folder, const std::string& top, const std::string& ignore_file) {
  std::vector<std::string> chain{folder};
  while (chain.back() != "/" && !os::exists(chain.back() + "/.git")) chain.push_back(os::parent_path(chain.back()));
  if (!os::exists(chain.back() + "/.git")) {
    const auto highest = std::ranges::find(chain, top);
    chain.erase((highest == chain.end() ? chain.begin() : highest) + 1, chain.end());
  }
  IgnoreRules rules;
  if (!ignore_file.empty()) rules.fallback_name_ = ignore_file;
  for (; !chain.empty(); chain.pop_back()) rules = rules.entering(chain.back());
  return rules;
}

IgnoreRules IgnoreRules::entering(const std::string& folder) const {
  const std::string prefix = folder.ends_with('/') ? folder : folder + "/";
  IgnoreRules inner = *this;
  auto text = os::try_read_file(prefix + ".trimtabignore");
  if (!text) text = os::try_read_file(prefix + ".amlignore");
  if (text && !own_format_) {
    inner.files_.clear();
    inner.own_format_ = true;
  }
  if (!inner.own_format_) text = os::try_read_file(prefix + fallback_name_);
  if (text) inner.files_.push_back(std::make_shared<const RuleFile>(RuleFile{prefix, parse(*text)}));
  return inner;
}

bool IgnoreRules::ignores(std::string_view path, bool is_folder) const {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  bool ignored = false;
  for (const auto& file : files_) {
    for (const Rule& rule : file->rules) {
      if (rule.negated != ignored || (rule.folders_only && !is_folder)) continue;
      if (rule.pattern.matches(rule.anchored ? path.substr(file->prefix.size()) : name)) ignored = !rule.negated;
    }
  }
  return ignored;
}

}  // namespace trimtab
