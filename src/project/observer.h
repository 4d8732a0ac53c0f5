#pragma once
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/project_files.h"
#include "project/view.h"

namespace trimtab::project {

// Uses inotify to see which files the trials in one view read and write. An event does not name its process, so an
// event on the real project is weaker evidence than one in the view. Where events are missed, access times are used.
class Observer {
 public:
  // The view and the plan must outlive the observer.
  Observer(const View& view, const FolderPlan& plan);

  // Readable when `take_news` has something to return. -1 when the system has no watches left.
  [[nodiscard]] int fd() const { return inotify_.fd(); }

  // `writes_bytecode`: Python leaves a __pycache__ where it imports. `has_own_files`: the view holds what the trial's
  // earlier attempts wrote.
  void begin_attempt(bool writes_bytecode, bool has_own_files);
  // The reads and changes seen since the last call. Each is reported once.
  FileUse take_news();
  FileUse end_attempt();
  [[nodiscard]] bool may_have_writes() const { return has_writes_ || has_missed_events_; }
  // Whether something has written to the view since the last attempt ended.
  bool was_written_to_meanwhile();
  // Each __pycache__ that trials have made in the view.
  [[nodiscard]] const std::set<std::string>& bytecode_folders() const { return bytecode_folders_; }
  // Call after the view's owner has changed it: watches the new folders, and drops the events of that change.
  void rewatch();

 private:
  // Where a watched folder lies: in the view, under an overlay, or in the user's real project.
  enum class Area : std::uint8_t { kView, kOverlay, kReal };
  // What an inotify watch stands for.
  struct Watch {
    Area area = Area::kView;
    std::string path;
  };
  // What the present attempt has done to one file.
  struct FileAccess {
    bool opened = false;
    bool read = false;  // read before it was written
    bool written = false;
    bool read_later = false;
  };
  // What is known of a large file or a crowded folder.
  struct Usage {
    std::vector<std::string> folders;  // its subfolders as relative paths, starting with "" for itself
    bool is_wholly_watched = true;
    bool is_read = false;
    bool is_presumed_read = false;
    bool is_listed = false;
    bool is_written = false;  // written by trials
  };

  bool watch(const std::string& location, Area area, const std::string& path, std::uint32_t events);
  void watch_real_folders();
  void watch_in_place(const std::string& path, const InPlace& provided, Usage& usage);
  void read_events(bool changes_only);
  void on_event(const Watch& watch, std::string_view name, std::uint32_t mask);
  void on_listed(const Watch& watch);
  void on_real_change(const std::string& path, std::uint32_t mask);
  void on_read(Area area, const std::string& path);
  void note_in_place_read(const std::string& path);
  void note_indirect_reads();
  void note_presumed_reads();
  void note_missed_events();
  void note_unnamed_writes();
  [[nodiscard]] const std::string* in_place_around(const std::string& path) const;
  [[nodiscard]] std::string real_path_of(const std::string& path) const;
  [[nodiscard]] std::string origin_of(const std::string& path) const;
  void report_read(const std::string& path, const std::string& hashed, FileRead read = {});
  void report_written(const std::string& path);
  void report_change(const std::string& path, FileChange change);

  const View* view_;
  const FolderPlan* plan_;
  Millis since_;  // changes count from this time; an image's files may be younger than the run
  os::File inotify_;
  std::unordered_map<int, Watch> watches_;
  std::map<std::string, Usage> usage_;
  std::size_t real_copies_ = 0;  // how many copied files have their real folders watched
  bool has_begun_ = false;
  bool is_view_watched_ = true;
  std::set<std::pair<std::string, bool>> reported_reads_;  // each path, and whether the read was only presumed
  std::set<std::string> reported_changes_;
  std::set<std::string> written_by_trials_;  // files of the real project
  std::set<std::string> bytecode_folders_;
  FileUse unreported_;

  // These describe the present attempt.
  std::map<std::pair<Area, std::string>, FileAccess> accesses_;
  Millis began_ = 0;
  bool writes_bytecode_ = true;
  bool has_writes_ = false;
  bool has_missed_events_ = false;
};

}  // namespace trimtab::project
