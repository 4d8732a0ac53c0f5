#include "store/snapshot.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <map>
#include <optional>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "os/file.h"
#include "store/ignore_rules.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

using Kind = SourceFile::Kind;

std::string joined(const std::string& folder, const std::string& name) {
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path.append(folder).append(folder.empty() || folder.ends_with('/') ? 0 : 1, '/').append(name);
  return path;
}

[[noreturn]] void refuse_special_file(const std::string& path) {
  throw InputError(printable(
      fmt::format("'{}' is a pipe or a device, whose content cannot be checked; name a file or a folder", path)));
}

// Finds files without reading them.
class FileLister {
 public:
  enum class Mode : std::uint8_t { kCode, kData, kExact };

  explicit FileLister(Mode mode, const std::vector<std::string>& left_out = {},
                      std::size_t max_files = std::numeric_limits<std::size_t>::max())
      : mode_(mode), max_files_(max_files) {
    for (const std::string& path : left_out) {
      if (os::exists(path)) left_out_.push_back(os::real_path(path));
    }
  }

  // Adds a path that the user named, even if the rules would ignore it. Only code has `rules`.
  void add(const std::string& origin, const std::string& path, const std::optional<IgnoreRules>& rules = {}) {
    struct stat status{};
    if (stat(origin.c_str(), &status) != 0) {
      throw InputError(printable(fmt::format("'{}' does not exist; restore it, or correct its path", origin)));
    }
    if (S_ISDIR(status.st_mode)) {
      walk(origin, os::real_path(origin), path, rules);
    } else if (S_ISREG(status.st_mode)) {
      add_file(origin, path, status);
    } else {
      refuse_special_file(origin);
    }
  }

  std::vector<SourceFile> take_files() {
    if (!std::ranges::is_sorted(files_, {}, &SourceFile::path)) std::ranges::stable_sort(files_, {}, &SourceFile::path);
    const auto same = [](const SourceFile& one, const SourceFile& other) {
      return one.path == other.path && one.origin == other.origin;
    };
    files_.erase(std::ranges::unique(files_, same).begin(), files_.end());
    return std::move(files_);
  }

 private:
  void add_file(std::string origin, std::string path, const struct stat& status) {
    files_.push_back({.path = std::move(path),
                      .bytes = status.st_size,
                      .executable = (status.st_mode & S_IXUSR) != 0,
                      .origin = std::move(origin),
                      .stamp = FileStamp::of(status)});
  }

  // Links and empty folders are not part of code, since a checkout may well lack them.
  void add_link(const std::string& origin, const std::string& path) {
    if (mode_ == Mode::kCode) return;
    files_.push_back(
        {.path = path, .sha256 = hash_text(os::link_target(origin)), .origin = origin, .kind = Kind::kLink});
  }

  void walk(const std::string& folder, const std::string& real_folder, const std::string& path,
            const std::optional<IgnoreRules>& rules) {
    const std::size_t before = files_.size();
    const os::File opened = os::File::open(folder, O_PATH | O_DIRECTORY);
    open_folders_.push_back(real_folder);
    for (const std::string& name : os::list_directory(folder)) {
      if (files_.size() > max_files_) break;
      if (mode_ == Mode::kCode ? is_tool_leftover(name) : mode_ == Mode::kData && is_tool_metadata(name)) continue;
      // By name within the folder, which spares the kernel the whole path for each file.
      struct stat status{};
      if (fstatat(opened.fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
        visit(joined(folder, name), status, joined(real_folder, name), joined(path, name), rules);
      } else if (errno != ENOENT) {
        os::fail("read", joined(folder, name));
      }
    }
    open_folders_.pop_back();
    if (mode_ != Mode::kCode && files_.size() == before && !path.empty()) {
      files_.push_back({.path = path, .sha256 = hash_text(""), .origin = folder, .kind = Kind::kEmptyFolder});
    }
  }

  void visit(std::string origin, struct stat status, std::string real, std::string path,
             const std::optional<IgnoreRules>& rules) {
    if (S_ISLNK(status.st_mode)) {
      if (mode_ == Mode::kExact || stat(origin.c_str(), &status) != 0) return add_link(origin, path);
      real = os::real_path(origin);
      if (S_ISDIR(status.st_mode) && leads_back(real)) return add_link(origin, path);
    }
    const bool is_folder = S_ISDIR(status.st_mode);
    if ((rules && rules->ignores(origin, is_folder)) || std::ranges::count(left_out_, real) > 0) return;
    if (S_ISREG(status.st_mode)) return add_file(std::move(origin), std::move(path), status);
    if (!is_folder) {
      if (mode_ != Mode::kCode) refuse_special_file(origin);
    } else if (mode_ != Mode::kCode || !(is_environment_folder(origin) || is_state_folder(origin))) {
      walk(origin, real, path, rules ? std::optional(rules->entering(origin)) : std::nullopt);
    }
  }

  [[nodiscard]] bool leads_back(const std::string& real) const {
    return std::ranges::any_of(
        open_folders_, [&real](const std::string& one) { return joined(one, "").starts_with(joined(real, "")); });
  }

  Mode mode_;
  std::size_t max_files_;
  std::vector<std::string> left_out_;  // with links resolved, as in `open_folders_`
  std::vector<std::string> open_folders_;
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
  if (files.empty() && !selection.may_be_empty) {
    throw InputError(
        "'code' holds no file once the config file, inputs and what .trimtabignore or .gitignore lists "
        "are left out. Name the files in 'code', or remove it.");
  }
}

std::vector<SourceFile> with_hashes(std::vector<SourceFile> files, HashCache& hashes) {
  std::vector<HashJob> jobs;
  jobs.reserve(files.size());
  for (SourceFile& file : files) {
    if (file.kind == Kind::kFile) jobs.push_back({&file.origin, file.path, file.stamp, &file.sha256});
  }
  hashes.hash(jobs);
  return files;
}

void check_copy(const SourceFile& file, const std::string& target) {
  if (hash_file(target) == file.sha256) return;
  throw InputError(printable(fmt::format(
      "'{}' changed while the code was being copied; run again, or list it in .trimtabignore", file.origin)));
}

}  // namespace

std::vector<SourceFile> list_code(const CodeSelection& selection, HashCache& hashes) {
  FileLister lister(FileLister::Mode::kCode, selection.left_out, selection.max_files);
  const std::string prefix = joined(selection.root, "");
  for (const std::string& given : selection.paths) {
    const std::string origin = os::absolute_path(given, selection.root);
    std::string path = origin.starts_with(prefix) ? origin.substr(prefix.size()) : os::file_name(origin);
    if (origin == selection.root) path.clear();
    lister.add(origin, path, IgnoreRules::leading_to(origin, selection.config_folder, selection.ignore_file));
  }
  std::vector<SourceFile> files = lister.take_files();
  if (const auto twice = std::ranges::adjacent_find(files, {}, &SourceFile::path); twice != files.end()) {
    throw InputError(printable(fmt::format("'code' puts both '{}' and '{}' at '{}' in its copy; leave one out",
                                           twice[0].origin, twice[1].origin, twice->path)));
  }
  check_size(files, selection);
  return with_hashes(std::move(files), hashes);
}

std::vector<SourceFile> list_data(const std::string& path, const std::vector<std::string>& left_out,
                                  HashCache& hashes) {
  FileLister lister(FileLister::Mode::kData, left_out);
  lister.add(path, os::is_directory(path) ? "" : os::file_name(path));
  return with_hashes(lister.take_files(), hashes);
}

std::vector<SourceFile> list_exactly(const std::string& folder, HashCache& hashes) {
  FileLister lister(FileLister::Mode::kExact);
  lister.add(folder, "");
  return with_hashes(lister.take_files(), hashes);
}

std::string listing_text(const std::vector<SourceFile>& files) {
  std::string listing;
  listing.reserve(files.size() * 2 * kHashLength);
  for (const SourceFile& file : files) {
    char mark = file.executable ? 'x' : '-';
    if (file.kind != Kind::kFile) mark = file.kind == Kind::kLink ? 'l' : 'd';
    listing.append(file.sha256).append(1, mark).append(file.path).push_back('\0');
  }
  return listing;
}

std::string hash_listing(const std::vector<SourceFile>& files) { return hash_text(listing_text(files)); }

namespace {

// The widest permissions for a folder of copies that show nobody a file whose original they cannot read.
unsigned widest_permissions_for(const std::vector<SourceFile>& files) {
  unsigned rights = ALLPERMS;
  const auto restrict_by = [&rights](const std::string& path, unsigned of_group, unsigned of_others) {
    const unsigned own = os::file_info(path).value_or(os::FileInfo{.permissions = ALLPERMS}).permissions;
    if ((own & of_others) == 0) rights &= (own & of_group) == 0 ? ~unsigned{S_IRWXG | S_IRWXO} : ~unsigned{S_IRWXO};
  };
  std::set<std::string> seen;
  for (const SourceFile& file : files) {
    restrict_by(file.origin, S_IRGRP, S_IROTH);
    std::string above = file.origin;
    for (auto levels = std::ranges::count(file.path, '/'); levels >= 0; --levels) {
      above = os::parent_path(above);
      if (seen.insert(above).second) restrict_by(above, S_IXGRP, S_IXOTH);
    }
  }
  return rights;
}

}  // namespace

void copy_listed(const std::vector<SourceFile>& files, const std::string& folder, bool read_only) {
  std::string made = folder;
  os::make_directories(made);
  chmod(folder.c_str(), os::file_info(folder).value_or(os::FileInfo{}).permissions & widest_permissions_for(files));
  for (const SourceFile& file : files) {
    const std::string target = joined(folder, file.path);
    if (const std::string parent = os::parent_path(target); parent != made) os::make_directories(made = parent);
    if (file.kind == Kind::kEmptyFolder) {
      os::make_directories(target);
    } else if (file.kind == Kind::kLink) {
      os::copy_tree(file.origin, target);
    } else {
      os::copy_tree(os::real_path(file.origin), target);
      chmod(target.c_str(), (file.executable ? 0755U : 0644U) & (read_only ? 0555U : 0777U));
    }
  }
}

std::string make_snapshot(const std::vector<SourceFile>& files, const std::string& state_dir) {
  constexpr std::size_t kNameLength = 16;
  std::string folder = state_dir + "/code/" + hash_listing(files).substr(0, kNameLength);
  if (os::is_directory(folder)) return folder;
  const std::string partial = state_dir + "/code/partial";
  os::remove_tree(partial);
  try {
    copy_listed(files, partial, false);
    for (const SourceFile& file : files) check_copy(file, partial + "/" + file.path);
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
