#include "pipeline/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "core/error.h"
#include "os/process.h"
#include "pipeline/differences.h"
#include "pipeline/sealing.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// Each version of the format has a folder of its own, so that releases can share a cache.
constexpr const char* kCacheVersion = "/v1";

// The cache's files take the permissions of its root, whatever the umask, so that users can share it.
mode_t shared_mode(const std::string& root) {
  struct stat status{};
  if (stat(root.c_str(), &status) != 0) os::fail("read", root);
  return status.st_mode & (S_ISGID | 0777U);
}

std::optional<Entry> read_entry(const std::string& path) {
  auto entry = parse_entry(os::try_read_file(path).value_or(""));
  if (!entry || entry_file_name(entry->fingerprint, entry->budget) != os::file_name(path)) return std::nullopt;
  entry->last_used = os::file_info(path).value_or(os::FileInfo{}).modified_ns / 1'000'000;
  return entry;
}

void remove_if_permitted(const std::string& path) {
  try {
    os::remove_tree(path);
  } catch (const os::Error& error) {
    if (error.code() != EACCES && error.code() != EPERM) throw;
  }
}

}  // namespace

Cache::Cache(std::string root, Access access) : root_(std::move(root)) {
  if (access == Access::kRead) return;
  try {
    create();
    pins_.emplace(open_locks());
  } catch (const os::Error& error) {
    throw InputError(
        fmt::format("the cache in {} cannot be used: {}. TRIMTAB_CACHE chooses another", root_, error.what()));
  }
}

std::string Cache::entries_dir() const { return root_ + kCacheVersion + "/entries"; }
std::string Cache::trees_dir() const { return root_ + kCacheVersion + "/trees"; }
std::string Cache::listings_dir() const { return root_ + kCacheVersion + "/listings"; }
CacheLocks Cache::open_locks() const { return CacheLocks(root_ + kCacheVersion + "/locks"); }

std::string Cache::entry_path(const std::string& fingerprint, const Budget& budget) const {
  return entries_dir() + "/" + entry_file_name(fingerprint, budget);
}

void Cache::create() const {
  os::make_directories(root_);
  const mode_t mode = shared_mode(root_);
  for (const std::string& folder : {root_ + kCacheVersion, entries_dir(), trees_dir(), listings_dir()}) {
    if (os::is_directory(folder)) continue;
    os::make_directories(folder);
    chmod(folder.c_str(), mode);
  }
  if (const std::string locks = root_ + kCacheVersion + "/locks"; !os::exists(locks)) {
    fchmod(os::File::open_to_append(locks).fd(), mode & 0666U);
  }
}

void Cache::pin(std::string_view digest) const {
  if (pins_) pins_->pin(digest);
}

void Cache::write_shared(const std::string& path, std::string_view text) const {
  const std::string draft = path + ".new-" + new_experiment_id();
  try {
    const os::File file = os::File::open_to_replace(draft);
    fchmod(file.fd(), shared_mode(root_) & 0666U);
    file.write(text);
    file.sync();
    os::rename_path(draft, path);
  } catch (const os::Error&) {
    unlink(draft.c_str());
    throw;
  }
  os::sync_path(os::parent_path(path));
}

std::optional<Entry> Cache::find(const std::string& fingerprint, const Budget& budget) const {
  pin(fingerprint);
  return read_entry(entry_path(fingerprint, budget));
}

std::vector<Entry> Cache::entries(std::string_view prefix) const {
  std::vector<Entry> found;
  if (!os::is_directory(entries_dir())) return found;
  for (const std::string& name : os::list_directory(entries_dir())) {
    if (!name.starts_with(prefix)) continue;
    if (auto entry = read_entry(entries_dir() + "/" + name)) found.push_back(std::move(*entry));
  }
  return found;
}

Entry Cache::add(const Entry& entry) const {
  pin(entry.fingerprint);
  const std::string text = entry_text(entry);
  std::optional<Entry> stored = parse_entry(text);
  if (!stored) throw std::logic_error("an entry does not read back");
  write_shared(entry_path(entry.fingerprint, entry.budget), text);
  return std::move(*stored);
}

void Cache::withdraw(const std::string& fingerprint) const {
  for (const std::string& name : os::list_directory(entries_dir())) {
    if (name.starts_with(fingerprint) && name.ends_with(".json")) os::remove_tree(entries_dir() + "/" + name);
  }
}

void Cache::note_use(const Entry& entry) const {
  utimensat(AT_FDCWD, entry_path(entry.fingerprint, entry.budget).c_str(), nullptr, 0);
}

std::string Cache::damage(const std::string& digest, HashCache& hashes) const {
  pin(digest);
  const auto info = os::link_info(tree_path(digest));
  if (!info || info->kind != os::FileInfo::Kind::kDirectory) return "is missing";
  try {
    const std::string text = listing_text(list_exactly(tree_path(digest), hashes));
    if (hash_text(text) == digest) return "";
    const auto stored = listing(digest);
    return stored ? "is damaged: " + join(listing_differences(*stored, text, 1), ", ") : "is damaged";
  } catch (const std::runtime_error& error) {
    return std::string("is damaged: ") + error.what();
  }
}

void Cache::add_tree(const std::string& folder, const std::vector<SourceFile>& files, HashCache& hashes) const {
  const std::string digest = hash_listing(files);
  const std::string target = tree_path(digest);
  // This is checked first, so that a tree which another run adds meanwhile is not taken for a damaged one.
  const bool was_there = os::link_info(target).has_value();
  add_listing(files);
  if (!damage(digest, hashes).empty()) {
    if (was_there) remove_if_permitted(put_in_trash(target));
    move_in(folder, target);
  }
  // The folder is renamed before it is deleted, since a kill would otherwise leave a part that looks like the whole.
  if (os::exists(folder)) os::remove_tree(put_in_trash(folder));
}

void Cache::move_in(const std::string& folder, const std::string& target) const {
  // A folder can change its parent only while it is writable.
  chmod(folder.c_str(), 0755);
  std::string source = folder;
  os::sync_tree(source);
  bool moved = std::rename(source.c_str(), target.c_str()) == 0;
  if (!moved && errno == EXDEV) {
    source = target + ".new-" + new_experiment_id();
    try {
      os::copy_tree(folder, source);
      os::sync_tree(source);
    } catch (const os::Error&) {
      os::remove_tree(source);
      throw;
    }
    moved = std::rename(source.c_str(), target.c_str()) == 0;
  }
  // Where the target has appeared meanwhile, another run has stored the same tree.
  if (!moved && errno != ENOTEMPTY && errno != EEXIST) os::fail("write", target);
  if (source != folder) os::remove_tree(source);
  chmod(target.c_str(), kSealedFolderMode);
  os::sync_path(trees_dir());
}

void Cache::add_listing(const std::vector<SourceFile>& files) const {
  const std::string text = listing_text(files);
  const std::string digest = hash_text(text);
  pin(digest);
  if (!listing(digest)) write_shared(listings_dir() + "/" + digest, text);
}

std::optional<std::string> Cache::listing(const std::string& digest) const {
  auto text = is_digest(digest) ? os::try_read_file(listings_dir() + "/" + digest) : std::nullopt;
  return text && hash_text(*text) == digest ? text : std::nullopt;
}

std::string Cache::put_in_trash(const std::string& path) {
  std::string trash = os::parent_path(path) + "/trash-" + new_experiment_id();
  if (std::rename(path.c_str(), trash.c_str()) != 0 && errno != ENOENT) os::fail("remove", path);
  return trash;
}

std::string cache_root_for(const std::string& state_dir) {
  const std::string given = os::environment_variable("TRIMTAB_CACHE").value_or("");
  if (!given.empty()) return os::absolute_path(given);
  const std::string parent = os::parent_path(state_dir);
  return (os::file_name(parent) == ".trimtab" ? parent : state_dir) + "/.cache";
}

}  // namespace trimtab
