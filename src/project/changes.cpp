#include "project/changes.h"

#include <algorithm>
#include <map>

#include "project/file_kinds.h"
#include "project/listing.h"
#include "project/walk.h"
#include "store/content_hash.h"

namespace trimtab::project {
namespace {

// Compares each path that trials have read with what is on the disk now.
class ProjectComparison {
 public:
  ProjectComparison(const std::string& folder, const ProjectFiles& files) : folder_(folder), files_(files) {
    for (const FileChange& change : files.private_paths) written_.push_back(change.path);
    for (const FileRead& read : files.reads) {
      if (read.written) written_.push_back(read.path);
    }
  }

  // Describes how the path has changed, or returns "". Updates `read.sha256` to the present content.
  [[nodiscard]] std::string difference(FileRead& read) const {
    const std::string path = os::absolute_path(read.path, folder_);
    if (read.written) return "";
    if (!os::exists(path)) return read.listed || read.presumed ? "" : read.path + " was removed";
    if (read.listed) return added_to(read.path);
    if (read.sha256.empty()) return newer_within(read);
    const std::string before = std::exchange(read.sha256, os::is_file(path) ? hash_file(path) : "");
    return read.sha256 != before || read.mixed ? read.path + " changed" : "";
  }

 private:
  [[nodiscard]] bool is_new(const std::string& path) const {
    return change_time(os::absolute_path(path, folder_)) > files_.checked;
  }

  // Whether trials wrote this path, or something in or around it. Such changes do not count.
  [[nodiscard]] bool is_by_a_trial(const std::string& path) const {
    return std::ranges::any_of(written_, [&path](const std::string& written) {
      return os::is_within(path, written) || os::is_within(written, path);
    });
  }

  [[nodiscard]] std::string newer_within(const FileRead& read) const {
    const std::string place = os::absolute_path(read.path, folder_);
    std::string newer = is_new(read.path) && !is_by_a_trial(read.path) ? read.path : "";
    bool has_new_notes = false;
    walk(place, [&](const std::string& inner, os::FileInfo::Kind kind) {
      const std::string path = child_of(read.path, inner);
      if (!is_new(path) || is_by_a_trial(path)) return true;
      const bool is_folder = kind == os::FileInfo::Kind::kDirectory;
      has_new_notes = has_new_notes || (!is_folder && is_note_file(path));
      if (!is_folder && is_note_file(path)) return true;
      newer = path;
      return is_folder;
    });
    // A new note also changes the time of its folder.
    if (has_new_notes && os::is_directory(os::absolute_path(newer, folder_))) newer.clear();
    if (newer.empty() && read.mixed) newer = read.path;
    return newer.empty() ? "" : newer + " changed, or was touched";
  }

  // Reports a new file in a listed folder if trials read all the others of its kind, since they would read it too.
  [[nodiscard]] std::string added_to(const std::string& listed) const {
    // A folder's entries that share an extension.
    struct Group {
      int read = 0;
      bool has_unread = false;
      std::string added;
    };
    std::map<std::string, Group> by_kind;
    bool has_modules = false;
    for (const auto& [name, kind] : names_in(os::absolute_path(listed, folder_))) {
      const std::string path = listed == "." ? name : child_of(listed, name);
      const bool is_read = std::ranges::binary_search(files_.reads, path, {}, &FileRead::path);
      has_modules = has_modules || (is_read && is_code(name));
      if (is_code(name) || is_note_file(name) || name.front() == '.') continue;
      Group& group = by_kind[kind == os::FileInfo::Kind::kDirectory ? "/" : std::string(extension_of(name))];
      if (is_read) {
        ++group.read;
      } else if (is_new(path)) {
        group.added = path;
      } else {
        group.has_unread = true;
      }
    }
    // Python lists each folder that it imports from, so such a folder needs more files read to show a pattern.
    if (has_modules || listed == ".") by_kind.erase("/");
    const int fewest = has_modules ? 3 : 1;
    for (const auto& [kind, group] : by_kind) {
      if (group.read >= fewest && !group.has_unread && !group.added.empty()) return group.added + " was added";
    }
    return "";
  }

  const std::string& folder_;
  const ProjectFiles& files_;
  std::vector<std::string> written_;
};

}  // namespace

Changes changes_in(const std::string& folder, const ProjectFiles& files, const std::vector<std::string>& uncounted) {
  constexpr std::size_t kMostLines = 20;
  const ProjectComparison comparison(folder, files);
  Changes changes{.accepted = {.private_paths = files.private_paths, .checked = os::now_ms()}};
  for (FileRead read : files.reads) {
    const std::string path = os::absolute_path(read.path, folder);
    if (is_within_any(path, uncounted, folder)) continue;
    if (const std::string line = comparison.difference(read); !line.empty()) changes.lines.push_back(printable(line));
    read.mixed = false;
    if (os::exists(path)) changes.accepted.reads.push_back(std::move(read));
  }
  if (changes.lines.size() > kMostLines) {
    const std::string rest =
        "and " + count_of(static_cast<std::int64_t>(changes.lines.size() - kMostLines), "more file");
    changes.lines.resize(kMostLines);
    changes.lines.push_back(rest);
  }
  return changes;
}

}  // namespace trimtab::project
