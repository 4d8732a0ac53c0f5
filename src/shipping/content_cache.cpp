#include "shipping/content_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "os/process.h"

namespace trimtab::shipping {
namespace {

// A cached file has this time, the start of 2000, so that a write to it shows. Setting it again marks a use.
constexpr std::int64_t kStampSeconds = 946'684'800;

bool stamp(const std::string& path, const Entry& entry) {
  const std::array<timespec, 2> times = {{{.tv_sec = kStampSeconds}, {.tv_sec = kStampSeconds}}};
  return chmod(path.c_str(), (entry.permissions & S_IXUSR) != 0 ? 0555 : 0444) == 0 &&
         utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0;
}

bool copy_verified(const std::string& source, const Entry& entry, const std::string& target) {
  try {
    os::copy_tree(source, target);
    if (hash_file(target) == entry.content && chmod(target.c_str(), entry.permissions) == 0) return true;
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the file is sent instead
  }
  unlink(target.c_str());
  return false;
}

}  // namespace

bool RecentFiles::restore(const Entry& entry, const std::string& target) {
  const auto known = paths_.find(entry.content);
  return known != paths_.end() && os::is_file(known->second) && copy_verified(known->second, entry, target);
}

void RecentFiles::remember(const Entry& entry, const std::string& path) {
  constexpr std::int64_t kSmallest = std::int64_t{64} << 10;
  constexpr std::size_t kMostKnown = 10'000;
  if (entry.bytes < kSmallest) return;
  if (paths_.size() == kMostKnown) paths_.clear();
  paths_[entry.content] = path;
}

std::string HostCache::path_of(const Entry& entry) const {
  return folder_ + "/" + entry.content + ((entry.permissions & S_IXUSR) != 0 ? "x" : "");
}

bool HostCache::restore(const Entry& entry, const std::string& target) {
  const std::string blob = path_of(entry);
  struct stat status{};
  if (lstat(blob.c_str(), &status) != 0) return false;
  const bool is_intact = status.st_size == entry.bytes && status.st_mtim.tv_sec == kStampSeconds && stamp(blob, entry);
  if (is_intact && ((links_ && link(blob.c_str(), target.c_str()) == 0) || copy_verified(blob, entry, target))) {
    return true;
  }
  unlink(blob.c_str());
  return false;
}

void HostCache::remember(const Entry& entry, const std::string& path) {
  const std::string blob = path_of(entry);
  const std::string partial = blob + "." + os::host_name() + "." + std::to_string(os::own_pid());
  try {
    if (os::exists(blob)) return;
    os::make_directories(folder_);
    if (!links_ || link(path.c_str(), partial.c_str()) != 0) os::copy_tree(path, partial);
    if (stamp(partial, entry)) os::rename_path(partial, blob);
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the file is sent again next time
  }
  unlink(partial.c_str());
}

void prune_cache(const std::string& root) try {
  constexpr std::int64_t kMonthSeconds = std::int64_t{30} * 24 * 3600;
  for (const std::string& folder : {root + "/blobs/", root + "/agents/"}) {
    for (const std::string& name : os::is_directory(folder) ? os::list_directory(folder) : std::vector<std::string>()) {
      const std::string path = folder + name;
      struct stat status{};
      if (lstat(path.c_str(), &status) != 0 || status.st_nlink > 1) continue;
      const bool is_old = status.st_ctim.tv_sec + kMonthSeconds < os::now_ms() / 1000;
      if (is_old && os::real_path(path) != os::own_executable()) unlink(path.c_str());
    }
  }
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): another process is pruning
}

}  // namespace trimtab::shipping
