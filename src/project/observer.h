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

// Sees through inotify what the trials in one view read and write. An event does not name its process, so those on the
// real project are weaker evidence than those in the view. Where events are missed, access times stand in for them.
class Observer {
 public:
  // Both must outlive it.
  Observer(const View& view, const FolderPlan& plan);

  // Readable when `take_news` has work. -1 when the system has no watches left.
  [[nodiscard]] int fd() const { return inotify_.fd(); }

  // `writes_bytecode` says whether Python leaves a __pycache__ where it imports. With `has_own_files`, the view holds
  // what the trial wrote before.
  void begin_attempt(bool writes_bytecode, bool has_own_files);
  // Each read and each change is told once.
  FileUse take_news();
  FileUse end_attempt();
  [[nodiscard]] bool may_have_writes() const { return has_writes_ || has_missed_events_; }
  // Between attempts.
  bool was_written_to_meanwhile();
  // Each __pycache__ that trials have made in the view.
  [[nodiscard]] const std::set<std::string>& bytecode_folders() const { return bytecode_folders_; }
  // After the view was changed by its owner: watches what is new in it, and forgets the events of that work.
  void start_over();

 private:
  enum class Area : std::uint8_t { kView, kOverlay, kReal };
  struct Watch {
    Area area = Area::kView;
    std::string path;
  };
  struct Touch {
    bool opened = false;
    bool read = false;  // before it was written
    bool written = false;
    bool read_later = false;
  };
  // What is known of a large file or a crowded folder.
  struct Usage {
    std::vector<std::string> folders;  // within it, from "" for itself
    bool is_wholly_watched = true;
    bool is_read = false;
    bool is_presumed_read = false;
    bool is_listed = false;
    bool is_written = false;  // by trials
  };

  bool watch(const std::string& location, Area area, const std::string& path, std::uint32_t events);
  void watch_real_folders();
  void watch_in_place(const std::string& path, const InPlace& offered, Usage& usage);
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
  void tell_read(const std::string& path, const std::string& hashed, FileRead read = {});
  void tell_written(const std::string& path);
  void tell_change(const std::string& path, FileChange change);

  const View* view_;
  const FolderPlan* plan_;
  Millis since_;  // a host's own files may be younger than the run, as those of an image are
  os::File inotify_;
  std::unordered_map<int, Watch> watches_;
  std::map<std::string, Usage> usage_;
  std::size_t real_copies_ = 0;  // the small files whose real folders are watched
  bool has_begun_ = false;
  bool is_view_watched_ = true;
  std::set<std::pair<std::string, bool>> told_reads_;  // with whether it was presumed
  std::set<std::string> told_changes_;
  std::set<std::string> written_by_trials_;  // real files
  std::set<std::string> bytecode_folders_;
  FileUse news_;

  // Of the present attempt.
  std::map<std::pair<Area, std::string>, Touch> touches_;
  Millis began_ = 0;
  bool writes_bytecode_ = true;
  bool has_writes_ = false;
  bool has_missed_events_ = false;
};

}  // namespace trimtab::project
