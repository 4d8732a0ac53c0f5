#include "project/observer.h"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "project/file_kinds.h"
#include "project/real_writes.h"
#include "project/walk.h"
#include "project/written_files.h"
#include "store/content_hash.h"
#include "store/ignore_rules.h"

namespace trimtab::project {
namespace {

constexpr std::uint32_t kReadEvents = IN_OPEN | IN_ACCESS | IN_CLOSE_NOWRITE;
constexpr std::uint32_t kCreateEvents = IN_CREATE | IN_MOVED_TO;
constexpr std::uint32_t kWriteEvents = kCreateEvents | IN_MODIFY | IN_DELETE | IN_MOVED_FROM;
constexpr std::uint32_t kAllEvents = kReadEvents | kWriteEvents | IN_CLOSE_WRITE | IN_ATTRIB;
// The most names to read in one folder of the project, or in a whole neighbour.
constexpr std::size_t kMostNames = 100'000;

// Collects the folders to watch, and returns false if there are too many. Watches are limited for each user, and a
// folder of a million files must not be listed for each trial.
bool list_subfolders(const std::string& origin, const std::string& inner, std::vector<std::string>& folders,
                     std::size_t& names_left) {
  constexpr std::size_t kMostWatches = 2000;
  if (folders.size() == kMostWatches) return false;
  folders.push_back(inner);
  struct stat status{};
  // Most file systems count subfolders among a folder's links, so 2 links mean that it has none.
  if (stat((origin + inner).c_str(), &status) == 0 && status.st_nlink == 2) return true;
  const std::size_t most = std::min(names_left, kMostNames);
  const auto names = names_in(origin + inner, most);
  names_left -= names.size();
  if (names.size() >= most) return false;
  return std::ranges::all_of(names, [&](const DirEntry& name) {
    return name.kind != os::FileInfo::Kind::kDirectory ||
           list_subfolders(origin, child_of(inner, name.text), folders, names_left);
  });
}

// Whether a new file is of another kind than the others in its folder, as a cache is among images.
bool is_out_of_place(const std::string& path) {
  constexpr std::size_t kSample = 1000;
  const std::string name = os::file_name(path);
  if (os::is_directory(path)) return name.front() == '.' || name.find("cache") != std::string::npos;
  const auto is_alike = [&name](const DirEntry& other) {
    return other.kind != os::FileInfo::Kind::kDirectory && other.text != name &&
           extension_of(other.text) == extension_of(name);
  };
  return std::ranges::none_of(names_in(folder_of(path), kSample), is_alike);
}

// Whether the file is the copy that `entry` lists, with more at its end.
bool was_appended_to(const std::string& file, const Entry& entry) try {
  constexpr std::int64_t kMostCompared = 65536;
  const os::File now = os::File::open_to_read(file);
  const auto start_of = [&entry](const os::File& opened) {
    std::string start(static_cast<std::size_t>(std::min(entry.bytes, std::int64_t{kMostCompared})), '\0');
    start.resize(opened.read(start));
    return start;
  };
  return entry.bytes > 0 && now.size() > entry.bytes && start_of(now) == start_of(os::File::open_to_read(entry.origin));
} catch (const os::Error&) {
  return false;
}

}  // namespace

Observer::Observer(const View& view, const FolderPlan& plan)
    : view_(&view),
      plan_(&plan),
      since_(plan.snapshot.empty() ? os::now_ms() : plan.since),
      inotify_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), "a file watch") {
  for (const auto& [path, provided] : view.in_place()) {
    Usage& usage = usage_[path];
    std::size_t names_left = view.is_above(path) ? kMostNames : SIZE_MAX;
    if (provided.is_folder) usage.is_wholly_watched = list_subfolders(provided.origin, "", usage.folders, names_left);
  }
  watch_real_folders();
  rewatch();
}

// ---- Watches

bool Observer::watch(const std::string& location, Area area, const std::string& path, std::uint32_t events) {
  const int id = inotify_add_watch(inotify_.fd(), location.c_str(), events | IN_ONLYDIR | IN_EXCL_UNLINK);
  if (id >= 0) watches_[id] = {area, path};
  return id >= 0;
}

void Observer::watch_real_folders() {
  const Listing& listing = view_->listing();
  std::set<std::string> folders;
  for (const auto& [path, entry] : listing) {
    if (entry.kind != Entry::Kind::kCopy || !plan_->counts_reads || is_in_git_folder(path) || entry.is_unnamed)
      continue;
    const std::string& origin = listing.at(folder_of(path)).origin;
    if (origin.empty() || (!plan_->in_place && !plan_->copy.empty() && os::is_within(origin, plan_->copy))) continue;
    const bool is_above = view_->is_above(path);
    if (!is_above) ++real_copies_;
    if (!folders.insert(folder_of(path)).second) continue;
    watch(origin, Area::kReal, folder_of(path), is_above ? kWriteEvents : kAllEvents);
    if (!is_above)
      watch(child_of(origin, kBytecodeFolder), Area::kReal, child_of(folder_of(path), kBytecodeFolder), kReadEvents);
  }
}

// A data loader opens files without end, so reads are no longer watched once the path is known to be read.
void Observer::watch_in_place(const std::string& path, const InPlace& provided, Usage& usage) {
  const bool has_overlay = provided.method == InPlace::Method::kOverlay;
  const auto watch_at = [&](const std::string& location, Area area, const std::string& watched, std::uint32_t events) {
    usage.is_wholly_watched = watch(location, area, watched, events) && usage.is_wholly_watched;
  };
  // The events of a busy neighbour could crowd out those of the trial.
  const bool watches_real = provided.is_users_file && (usage.is_read || !has_overlay || !view_->is_above(path));
  if (!provided.is_folder) {
    if (watches_real) watch_at(folder_of(provided.origin), Area::kReal, folder_of(path), kAllEvents);
    if (has_overlay) watch_at(folder_of(view_->listing().at(path).origin), Area::kOverlay, folder_of(path), kAllEvents);
    return;
  }
  for (const std::string& inner : usage.folders) {
    const bool knows_reads = usage.is_read || usage.is_presumed_read;
    if (watches_real)
      watch_at(provided.origin + inner, Area::kReal, path + inner,
               knows_reads ? kWriteEvents | IN_CLOSE_WRITE : kAllEvents);
    if (has_overlay)
      watch_at(view_->location(path + inner), Area::kOverlay, path + inner,
               usage.is_read ? IN_DELETE_SELF : kAllEvents);
  }
}

void Observer::rewatch() {
  if (!plan_->in_place) {
    const std::vector<std::string> covered = view_->covered_paths();
    is_view_watched_ = true;
    for (const auto& [path, entry] : view_->listing()) {
      if (entry.kind != Entry::Kind::kFolder || std::ranges::count(covered, path) > 0) continue;
      is_view_watched_ = watch(view_->location(path), Area::kView, path, kAllEvents) && is_view_watched_;
    }
    for (const auto& [path, provided] : view_->in_place()) {
      Usage& usage = usage_.at(path);
      const bool is_watched = has_begun_ && (provided.method != InPlace::Method::kOverlay || usage.is_read);
      if (!is_watched) watch_in_place(path, provided, usage);
    }
  }
  has_begun_ = true;
  read_events(true);
  has_writes_ = false;
}

// ---- Events

bool Observer::was_written_to_meanwhile() {
  read_events(true);
  return has_writes_;
}

void Observer::begin_attempt(bool writes_bytecode, bool has_own_files) {
  const std::vector<std::string> own = has_own_files
                                           ? differences(view_->folder(), view_->listing(), view_->covered_paths())
                                           : std::vector<std::string>();
  read_events(true);
  accesses_.clear();
  for (const std::string& path : own) accesses_[{Area::kView, path}].written = true;
  began_ = os::now_ms();
  writes_bytecode_ = writes_bytecode;
  has_missed_events_ = !is_view_watched_;
}

void Observer::read_events(bool changes_only) {
  alignas(inotify_event) std::array<char, 65536> buffer;
  // The bound keeps a trial that causes endless events from blocking the process that watches it.
  constexpr int kMostReads = 32;
  for (int reads = 0; inotify_ && reads < kMostReads; ++reads) {
    const std::size_t count = inotify_.read(buffer);
    for (std::size_t at = 0; at < count;) {
      inotify_event event{};
      std::memcpy(&event, &buffer.at(at), sizeof event);
      const std::string_view name = event.len > 0 ? &buffer.at(at + sizeof event) : "";
      at += sizeof event + event.len;
      const auto watch = watches_.find(event.wd);
      if ((event.mask & IN_Q_OVERFLOW) != 0) has_missed_events_ = true;
      if (watch == watches_.end()) continue;
      if ((event.mask & IN_IGNORED) != 0) {
        watches_.erase(watch);
      } else if (changes_only && watch->second.area == Area::kView) {
        has_writes_ = has_writes_ || ((event.mask & kWriteEvents) != 0 && name != kBytecodeFolder);
      } else if (!changes_only || (watch->second.area == Area::kReal && (event.mask & kWriteEvents) != 0)) {
        on_event(Watch(watch->second), name, event.mask);
      }
    }
    if (count < buffer.size() / 2) return;
  }
}

void Observer::on_event(const Watch& watch, std::string_view name, std::uint32_t mask) {
  if (name.empty()) return (mask & IN_ACCESS) != 0 ? on_listed(watch) : void();
  const std::string path = child_of(watch.path, name);
  if (name == kBytecodeFolder && watch.area == Area::kView) bytecode_folders_.insert(path);
  if (name == kBytecodeFolder || name.starts_with(".nfs")) return;
  const bool is_write = (mask & kWriteEvents) != 0;
  const bool may_be_write = (mask & (kWriteEvents | IN_CLOSE_WRITE)) != 0;
  if (watch.area == Area::kView && (may_be_write || (mask & IN_ATTRIB) != 0)) has_writes_ = true;
  if (watch.area == Area::kReal && may_be_write) on_real_change(path, mask);
  if (const std::string* around = is_write && watch.area != Area::kReal ? in_place_around(path) : nullptr)
    usage_.at(*around).is_written = true;
  if ((mask & IN_ISDIR) != 0 || (watch.area == Area::kView && !view_->listing().contains(path))) return;
  FileAccess& access = accesses_[{watch.area, path}];
  // A memory-mapped file has no events between its open and its close, so a close counts as a read. So does a move,
  // since the file may be read under its new name.
  const bool is_read =
      (mask & (IN_ACCESS | IN_CLOSE)) != 0 || ((mask & IN_MOVED_FROM) != 0 && watch.area == Area::kView);
  if (is_read && !access.written && !std::exchange(access.read, true)) on_read(watch.area, path);
  access.opened = access.opened || (mask & IN_OPEN) != 0;
  access.read_later = access.read_later || (access.written && (mask & IN_ACCESS) != 0);
  access.written = access.written || is_write;
}

void Observer::on_listed(const Watch& watch) {
  if (const std::string* around = in_place_around(watch.path)) {
    const bool is_trials =
        watch.area != Area::kReal ||
        (view_->in_place().at(*around).method == InPlace::Method::kLink && view_->was_accessed(*around));
    usage_.at(*around).is_listed = usage_.at(*around).is_listed || is_trials;
  } else if (watch.area == Area::kView && !view_->listing().at(watch.path).origin.empty()) {
    report_read(watch.path, "", {.listed = true});
  }
}

const std::string* Observer::in_place_around(const std::string& path) const {
  for (std::string around = path; !around.empty() && !usage_.empty(); around = folder_of(around)) {
    if (const auto found = usage_.find(around); found != usage_.end()) return &found->first;
  }
  return nullptr;
}

std::string Observer::real_path_of(const std::string& path) const {
  return child_of(view_->listing().at(folder_of(path)).origin, os::file_name(path));
}

std::string Observer::origin_of(const std::string& path) const {
  const auto provided = view_->in_place().find(path);
  return provided != view_->in_place().end() ? provided->second.origin : view_->listing().at(path).origin;
}

void Observer::on_real_change(const std::string& path, std::uint32_t mask) {
  const std::string* around = in_place_around(path);
  if (around == nullptr || is_in_git_folder(path) || is_tool_metadata(os::file_name(path))) return;
  const InPlace& provided = view_->in_place().at(*around);
  const std::string real = provided.origin + path.substr(around->size());
  // A write through a memory map has no event of its own.
  if ((mask & IN_CLOSE_WRITE) != 0) mask = change_time(real) > since_ ? IN_MODIFY : 0;
  if (mask == 0 || written_by_trials_.contains(path)) return;
  // Through a link to a file, a trial can write to that file but not replace it.
  const bool is_linked_file = !provided.is_folder || view_->listing().contains(path);
  if (provided.has_links() && (!is_linked_file || (mask & IN_MODIFY) != 0)) {
    if (view_->was_accessed(path)) return report_change(path, {.created = (mask & kCreateEvents) != 0});
    // Another trial made this change, and that trial's observer reports it.
    if (is_linked_file) return;
  }
  if (view_->is_above(path) && !usage_.at(*around).is_read) return;
  if (is_note_file(path) || (path != *around && std::ranges::count(plan_->uncounted, path) > 0)) return;
  if ((mask & IN_CREATE) != 0 && provided.is_folder && !accesses_.contains({Area::kReal, path}) &&
      is_out_of_place(real)) {
    return report_written(path);
  }
  if (usage_.at(*around).is_read) report_change(*around, {.foreign = true});
}

void Observer::on_read(Area area, const std::string& path) {
  const std::string* around = in_place_around(path);
  const auto listed = view_->listing().find(path);
  const bool is_copy = listed != view_->listing().end() && listed->second.kind == Entry::Kind::kCopy;
  if (around == nullptr) {
    if (area == Area::kView && is_copy) report_read(path, listed->second.origin);
    return;
  }
  const InPlace& provided = view_->in_place().at(*around);
  Usage& usage = usage_.at(*around);
  if (area != Area::kReal || (provided.has_links() && !is_copy && view_->was_accessed(path)))
    return note_in_place_read(*around);
  if (!usage.is_read && !std::exchange(usage.is_presumed_read, true)) watch_in_place(*around, provided, usage);
}

void Observer::note_in_place_read(const std::string& path) {
  Usage& usage = usage_.at(path);
  if (std::exchange(usage.is_read, true)) return;
  watch_in_place(path, view_->in_place().at(path), usage);
  report_read(path, "");
}

// ---- At the end of an attempt

FileUse Observer::end_attempt() {
  read_events(false);
  // A file that is mapped into memory, and held open by a fork parent, shows no other event.
  for (auto& [key, access] : accesses_) {
    if (access.opened && !access.written && !std::exchange(access.read, true)) on_read(key.first, key.second);
  }
  if (has_writes_) note_indirect_reads();
  if (has_missed_events_ && !plan_->in_place) note_missed_events();
  for (auto& [path, usage] : usage_) {
    const InPlace& provided = view_->in_place().at(path);
    const bool is_unseen = !usage.is_wholly_watched || has_missed_events_;
    const bool has_link = provided.method == InPlace::Method::kLink;
    // Above the project, a path counts as read only if access times confirm it.
    const bool asks_links = has_link || view_->is_above(path);
    if (!usage.is_read &&
        (asks_links ? (is_unseen || usage.is_presumed_read) && view_->was_accessed_within(path) : is_unseen))
      note_in_place_read(path);
    // Writes from another host, and those from before this view was made, show no event.
    if (usage.is_read && provided.is_users_file && !provided.is_folder && change_time(provided.origin) > since_)
      report_change(path, {.foreign = !has_link});
  }
  note_presumed_reads();
  note_unnamed_writes();
  return std::exchange(unreported_, {});
}

void Observer::note_unnamed_writes() {
  for (const std::string& link : view_->followed_links()) {
    for (const FileChange& change : real_writes(link, view_->listing().at(link).origin, since_, *plan_)) {
      // A name that is not UTF-8 cannot be made private, and reporting it again would restart trials without end.
      const std::string reported = valid_utf8(os::relative_path(change.path, plan_->project));
      if (std::ranges::count(plan_->private_paths, reported, &FileChange::path) == 0)
        report_change(change.path, change);
    }
  }
}

// A trial may read a copy through a hard link, or after it has appended to it.
void Observer::note_indirect_reads() {
  for (const auto& [path, entry] : view_->listing()) {
    if (entry.kind != Entry::Kind::kCopy || reported_reads_.contains({path, false})) continue;
    const auto access = accesses_.find({Area::kView, path});
    if (access != accesses_.end()) {
      if (access->second.read_later && was_appended_to(view_->location(path), entry)) on_read(Area::kView, path);
    } else if (const auto info = os::link_info(view_->location(path)); info && info->changed_ns != entry.changed_ns) {
      on_read(Area::kView, path);
    }
  }
}

void Observer::note_missed_events() {
  for (const auto& [path, entry] : view_->listing()) {
    if (entry.kind == Entry::Kind::kCopy && view_->was_accessed(path)) on_read(Area::kView, path);
  }
}

// Reports reads of the real files, which trials reach by absolute paths. Editors open those files too, so only what a
// program would open counts, and nothing above the project, where other programs are at work.
void Observer::note_presumed_reads() {
  std::vector<std::string> paths;
  std::size_t opened = 0;
  for (const auto& [key, access] : accesses_) {
    const auto& [area, touched] = key;
    if (area != Area::kReal || !(access.read || access.written)) continue;
    const std::string source = source_of_bytecode(touched);
    const std::string& path = source.empty() ? touched : source;
    const auto listed = view_->listing().find(path);
    if (listed == view_->listing().end() || listed->second.kind != Entry::Kind::kCopy) continue;
    if (access.written) {
      if (!is_source(path) && !is_note_file(path) && was_appended_to(real_path_of(path), listed->second))
        report_written(path);
      continue;
    }
    if (view_->is_above(path)) continue;
    if (source.empty()) ++opened;
    const auto is_imported = [&] {
      const std::string compiled = child_of(view_->listing().at(folder_of(path)).origin, kBytecodeFolder);
      return path.ends_with(".py") && (!source.empty() || !writes_bytecode_ || change_time(compiled) >= began_);
    };
    if (plan_->in_place ? is_source(path) : is_code(path) ? is_imported() : !is_note_file(path)) paths.push_back(path);
  }
  // A search, a backup or another sweep's snapshot opens nearly every file, so such an attempt shows nothing.
  if (opened > 1 && 10 * opened >= 9 * real_copies_) return;
  for (const std::string& path : paths) report_read(path, real_path_of(path), {.presumed = true});
  for (const auto& [path, usage] : usage_) {
    // A trial may list the folder of earlier runs only to number its own, and an overlay reads what it copies.
    const bool is_input = !usage.is_written || view_->in_place().at(path).is_folder;
    const bool seems_read =
        (usage.is_presumed_read && is_input && !view_->is_above(path)) || (usage.is_listed && !usage.is_written);
    if (seems_read && !usage.is_read) report_read(path, "", {.presumed = true});
  }
}

// ---- Reporting

FileUse Observer::take_news() {
  read_events(false);
  return std::exchange(unreported_, {});
}

void Observer::report_read(const std::string& path, const std::string& hashed, FileRead read) {
  if (!plan_->counts_reads || is_in_git_folder(path) || reported_reads_.contains({path, false})) return;
  if (!reported_reads_.emplace(path, read.presumed).second && !read.written) return;
  if (is_within_any(path, plan_->uncounted, plan_->project)) return;
  read.path = os::relative_path(path, plan_->project);
  // A file that was not shipped is the host's own, and may differ from the controller's.
  const auto was_shipped = [&] { return !plan_->copy.empty() && os::is_within(origin_of(path), plan_->copy); };
  read.presumed = read.presumed || (!read.listed && plan_->snapshot.empty() && !was_shipped());
  // The journal holds names as UTF-8. For any other name, the enclosing folder is tracked by its change times.
  if (valid_utf8(read.path) != read.path) return report_read(folder_of(path), "", {.presumed = true});
  try {
    if (!hashed.empty()) read.sha256 = hash_file(hashed);
    unreported_.reads.push_back(std::move(read));
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): a real file that has been removed since
  }
}

void Observer::report_written(const std::string& path) {
  if (written_by_trials_.insert(path).second) report_read(path, "", {.presumed = true, .written = true});
}

void Observer::report_change(const std::string& path, FileChange change) {
  for (std::string around = path; !around.empty(); around = folder_of(around)) {
    if (reported_changes_.contains(around)) return;
  }
  reported_changes_.insert(path);
  change.path = valid_utf8(os::relative_path(path, plan_->project));
  unreported_.changes.push_back(std::move(change));
}

}  // namespace trimtab::project
