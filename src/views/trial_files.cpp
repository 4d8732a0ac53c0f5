#include "views/trial_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <memory>

#include "command/template.h"
#include "core/layout.h"
#include "core/text.h"
#include "os/file.h"

namespace trimtab {
namespace {

// One crowded folder must leave room for the files of the others.
constexpr std::size_t kMostPerFolder = 200;
constexpr std::size_t kMostFolders = 500;
constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

using FolderStream = std::unique_ptr<DIR, int (*)(DIR*)>;

// Opens one part of the path at a time, since a running trial may put a link in place of any. Null on failure, with
// errno set.
FolderStream open_without_links(const std::string& top, const std::string& path) {
  FolderStream folder(opendir(top.c_str()), closedir);
  for (const std::string& part : split(path, '/')) {
    if (!folder) break;
    const int fd = openat(dirfd(folder.get()), part.c_str(), kFolderFlags | O_NOFOLLOW);
    const int error = errno;
    folder.reset(fd >= 0 ? fdopendir(fd) : nullptr);
    errno = error;
  }
  return folder;
}

// The first names that the system gives, sorted, and whether those are all.
std::pair<std::vector<std::string>, bool> some_names(DIR* folder) {
  constexpr std::size_t kMostNames = 2000;
  std::vector<std::string> names;
  const dirent* entry = nullptr;
  while ((entry = readdir(folder)) != nullptr && names.size() < kMostNames) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return {std::move(names), entry == nullptr};
}

bool is_given_to_trial(const std::string& path, const Spec& spec) {
  return path == "params.json" || path == "params.json.types" ||
         (!spec.template_path.empty() && path == merged_template_name(spec));
}

Value file_entry(const std::string& path, const struct stat& info) {
  const bool is_file = S_ISREG(info.st_mode);
  const char* special = S_ISLNK(info.st_mode) ? "link" : "other";
  return Value::map({{"path", valid_utf8(path)},
                     {"kind", is_file ? "file" : special},
                     {"size", is_file ? Value(std::int64_t{info.st_size}) : Value()},
                     {"modified", std::int64_t{info.st_mtim.tv_sec}}});
}

}  // namespace

Value files_view(const Summary& summary, const Trial& run, std::size_t most) {
  const std::string dir = layout::trial_dir(summary.state_dir(), run.id);
  const std::string top = dir.substr(summary.state_dir().size() + 1);
  Value::List files;
  bool is_complete = true;
  std::deque<std::string> prefixes{""};  // each but the first ends in a slash
  for (std::size_t next = 0; next < prefixes.size(); ++next) {
    const std::string& prefix = prefixes[next];
    std::string path = top + "/";
    path.append(prefix).pop_back();
    const FolderStream folder = open_without_links(summary.state_dir(), path);
    if (!folder) {
      is_complete = is_complete && errno == ENOENT;
      continue;
    }
    const auto [names, has_all] = some_names(folder.get());
    const std::size_t room = std::min(most, files.size() + kMostPerFolder);
    is_complete = is_complete && has_all;
    for (const std::string& name : names) {
      struct stat info = {};
      if (fstatat(dirfd(folder.get()), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
      if (is_given_to_trial(prefix + name, summary.spec())) continue;
      if (S_ISDIR(info.st_mode) ? prefixes.size() >= kMostFolders : files.size() >= room) {
        is_complete = false;
      } else if (S_ISDIR(info.st_mode)) {
        prefixes.push_back(prefix + name + "/");
      } else {
        files.push_back(file_entry(prefix + name, info));
      }
    }
    if (!is_complete && files.size() >= most) break;
  }
  std::ranges::sort(files, {}, [](const Value& file) -> const std::string& { return file["path"].as_string(); });
  return Value::map(
      {{"dir", dir}, {"files", std::move(files)}, {"complete", is_complete}, {"released", run.files_released}});
}

}  // namespace trimtab
