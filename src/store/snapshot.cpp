#include "store/snapshot.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <limits>
#include <map>
#include <optional>

#include "core/error.h"
#include "core/text.h"
#include "os/file.h"
#include "store/ignore_rules.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

using Kind = os::FileInfo::Kind;

std::string joined(const std::string& folder, const std::string& name) {
  return folder.empty() || folder.ends_with('/') ? folder + name : folder + "/" + name;
}

// Finds files without reading them.
class Walker {
 public:
  Walker(const std::vector<std::string>& left_out, std::size_t max_files) : max_files_(max_files) {
    for (const std::string& path : left_out) {
      if (os::exists(path)) left_out_.push_back(os::real_path(path));
    }
  }

  // Takes a path that the user named, whatever the rules say of it. Data has no `rules`.
  void add(const std::string& origin, const std::string& path, const std::optional<IgnoreRules>& rules) {
    const auto info = os::file_info(origin);
    if (!info) throw InputError(printable(fmt::format("'{}' does not exist; restore it, or correct its path", origin)));
    if (info->kind == Kind::kDirectory) {
      walk(origin, os::real_path(origin), path, rules);
    } else if (info->kind == Kind::kFile) {
      add_file(origin, path, *info);
    } else {
      throw InputError(printable(
          fmt::format("'{}' is a pipe or a device, whose content cannot be checked; name a file or a folder", origin)));
    }
  }

  std::vector<SourceFile> take_files() {
    std::ranges::stable_sort(files_, {}, &SourceFile::path);
    const auto same = [](const SourceFile& one, const SourceFile& other) {
      return one.path == other.path && one.origin == other.origin;
    };
    files_.erase(std::ranges::unique(files_, same).begin(), files_.end());
    return std::move(files_);
  }

 private:
  void add_file(const std::string& origin, const std::string& path, const os::FileInfo& info) {
    files_.push_back(
        {.path = path, .bytes = info.bytes, .executable = (info.permissions & S_IXUSR) != 0, .origin = origin});
  }

  void walk(const std::string& folder, const std::string& real_folder, const std::string& path,
            const std::optional<IgnoreRules>& rules) {
    trail_.push_back(real_folder);
    for (const std::string& name : os::list_directory(folder)) {
      if (files_.size() > max_files_) break;
      const std::string origin = joined(folder, name);
      auto info = os::link_info(origin);
      const bool is_link = info && info->kind == Kind::kLink;
      if (is_link) info = os::file_info(origin);
      if (!info || is_litter(name) || (rules && rules->ignores(origin, info->kind == Kind::kDirectory))) continue;
      const std::string real = is_link ? os::real_path(origin) : joined(real_folder, name);
      if (std::ranges::count(left_out_, real) > 0) continue;
      if (info->kind == Kind::kFile) {
        add_file(origin, joined(path, name), *info);
      } else if (info->kind == Kind::kDirectory && !leads_back(real) && !is_environment_folder(origin) &&
                 !is_state_folder(origin)) {
        walk(origin, real, joined(path, name), rules ? std::optional(rules->entering(origin)) : std::nullopt);
      }
    }
    trail_.pop_back();
  }

  [[nodiscard]] bool leads_back(const std::string& real) const {
    return std::ranges::any_of(
        trail_, [&real](const std::string& one) { return joined(one, "").starts_with(joined(real, "")); });
  }

  std::size_t max_files_;
  std::vector<std::string> left_out_;  // these and the trail have their links resolved
  std::vector<std::string> trail_;
  std::vector<SourceFile> files_;
};

// The names of the few largest amounts, each followed by what `describe` says of it.
std::string largest(const std::map<std::string, std::int64_t>& amounts, std::string (*describe)(std::int64_t)) {
  constexpr std::size_t kShown = 5;
  std::vector<std::pair<std::int64_t, std::string>> ranked;
  ranked.reserve(amounts.size());
  for (const auto& [name, amount] : amounts) ranked.emplace_back(-amount, name);
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kShown));
  std::string lines;
  for (const auto& [amount, name] : ranked) lines += fmt::format("\n  {} ({})", printable(name), describe(-amount));
  return lines;
}

void check_size(const std::vector<SourceFile>& files, const CodeSelection& selection) {
  constexpr std::string_view kWayOut =
      "List what is not code in .trimtabignore, declare data under 'inputs', or narrow 'code'.";
  std::int64_t total = 0;
  std::map<std::string, std::int64_t> sizes;
  std::map<std::string, std::int64_t> counts;
  for (const SourceFile& file : files) {
    total += sizes[file.path] = file.bytes;
    ++counts[file.path.substr(0, file.path.find('/'))];
  }
  if (files.size() > selection.max_files) {
    throw InputError(fmt::format(
        "'code' holds more than the {} files that a snapshot may have. Most are in:{}\n{}", selection.max_files,
        largest(counts, [](std::int64_t count) { return "at least " + count_of(count, "file"); }), kWayOut));
  }
  if (total > selection.max_bytes) {
    throw InputError(fmt::format("'code' holds {}, more than the {} that a snapshot may have. Its largest files:{}\n{}",
                                 format_bytes(total), format_bytes(selection.max_bytes), largest(sizes, format_bytes),
                                 kWayOut));
  }
  if (files.empty()) {
    throw InputError(
        "'code' holds no file once the config file, inputs and what .trimtabignore or .gitignore lists "
        "are left out. Name the files in 'code', or remove it.");
  }
}

void copy_checked(const SourceFile& file, const std::string& target) {
  os::make_directories(os::parent_path(target));
  os::copy_tree(os::real_path(file.origin), target);
  if (hash_file(target) == file.sha256) return;
  throw InputError(printable(fmt::format(
      "'{}' changed while the code was being copied; run again, or list it in .trimtabignore", file.origin)));
}

}  // namespace

std::vector<SourceFile> list_code(const CodeSelection& selection, HashCache& hashes) {
  Walker walker(selection.left_out, selection.max_files);
  const std::string prefix = joined(selection.root, "");
  for (const std::string& given : selection.paths) {
    const std::string origin = os::absolute_path(given, selection.root);
    std::string path = origin.starts_with(prefix) ? origin.substr(prefix.size()) : os::file_name(origin);
    if (origin == selection.root) path.clear();
    walker.add(origin, path, IgnoreRules::leading_to(origin, selection.config_folder));
  }
  std::vector<SourceFile> files = walker.take_files();
  if (const auto twice = std::ranges::adjacent_find(files, {}, &SourceFile::path); twice != files.end()) {
    throw InputError(printable(fmt::format("'code' puts both '{}' and '{}' at '{}' in its copy; leave one out",
                                           twice[0].origin, twice[1].origin, twice->path)));
  }
  check_size(files, selection);
  for (SourceFile& file : files) file.sha256 = hashes.hash(file.origin);
  return files;
}

std::vector<SourceFile> list_data(const std::string& path, const std::vector<std::string>& left_out,
                                  HashCache& hashes) {
  Walker walker(left_out, std::numeric_limits<std::size_t>::max());
  walker.add(path, os::is_directory(path) ? "" : os::file_name(path), std::nullopt);
  std::vector<SourceFile> files = walker.take_files();
  for (SourceFile& file : files) file.sha256 = hashes.hash(file.origin);
  return files;
}

std::string hash_listing(const std::vector<SourceFile>& files) {
  std::string listing;
  for (const SourceFile& file : files) listing += file.sha256 + (file.executable ? "x" : "-") + file.path + '\0';
  return hash_text(listing);
}

std::string make_snapshot(const std::vector<SourceFile>& files, const std::string& state_dir) {
  constexpr std::size_t kNameLength = 16;
  std::string folder = state_dir + "/code/" + hash_listing(files).substr(0, kNameLength);
  if (os::is_directory(folder)) return folder;
  const std::string partial = state_dir + "/code/partial";
  os::remove_tree(partial);
  os::make_directories(partial);
  try {
    for (const SourceFile& file : files) copy_checked(file, partial + "/" + file.path);
    os::sync_tree(partial);
  } catch (...) {
    os::remove_tree(partial);
    throw;
  }
  os::rename_path(partial, folder);
  os::sync_path(os::parent_path(folder));
  return folder;
}

}  // namespace trimtab
