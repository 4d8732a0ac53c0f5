#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/project_files.h"
#include "project/listing.h"
#include "project/overlay.h"

namespace trimtab::project {

// A large file or a crowded folder, as a view offers it.
struct InPlace {
  enum class Way : std::uint8_t {
    kOverlay,
    kLink,
    kLinkEach,  // folders of the view's own, with a link for each file
    kCopy,
  };

  std::string origin;
  bool is_folder = false;
  Way way = Way::kLink;
  bool is_users = true;  // as against a part of a snapshot, which nobody changes
};

// The project and its surroundings, laid out in a folder for one trial at a time: folders, copies and links, with
// overlays where they are possible. All its functions throw os::Error.
class View {
 public:
  enum class Use : std::uint8_t {
    kAlone,
    kFirstOfGang,  // without overlays, which the other workers would not see
    kJoinGang,     // another worker has made it
    kInPlace,      // nothing is made: the listing only says what to watch
  };
  struct Mount {
    std::string path;
    Overlay overlay;
    bool is_hidden = false;  // it lies outside the view, where links to large files lead
  };

  // `folder` is an absolute path that does not exist yet, unless the view is joined.
  View(const FolderPlan& plan, std::string folder, Use use);
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] const std::string& project() const { return project_; }
  [[nodiscard]] bool is_above(const std::string& path) const { return !os::is_within(path, project_); }
  void move_to(std::string folder);
  // Where a path of the listing lies at present.
  [[nodiscard]] std::string location(const std::string& path) const;

  // It has folders, copies and links only. A folder with an overlay on it is empty there.
  [[nodiscard]] const Listing& listing() const { return listing_; }
  [[nodiscard]] const std::map<std::string, InPlace>& in_place() const { return in_place_; }
  [[nodiscard]] const std::vector<Mount>& mounts() const { return mounts_; }
  // Of a hidden overlay: the folder that stands for "/" on the way to its upper folder.
  [[nodiscard]] std::string upper_root(const Mount& mount) const;

  // Whether a trial may have followed the link that leads to this path, and whether it may have read this copy.
  // Access times tell. Where the file system keeps none, that is so for all but what is unnamed.
  [[nodiscard]] bool was_accessed(const std::string& path) const;
  [[nodiscard]] bool was_accessed_within(const std::string& path) const;
  // The links to unnamed neighbours that trials have followed. Nothing watches what lies behind those.
  [[nodiscard]] std::vector<std::string> followed_links() const;

  // The mount points on which overlays stand.
  [[nodiscard]] std::vector<std::string> covered_paths() const;
  [[nodiscard]] bool has_written_overlay() const;
  // Takes off all overlays, or those that were written to.
  void unmount(bool all);
  void remount();

  // Makes an entry and all beneath it as they were. Nothing is at its location.
  void restore(const std::string& path);
  // For whoever may have to take the view apart after a crash.
  void save_listing() const;
  // From now on the view has this folder too.
  void add_folder(const std::string& path);

 private:
  void keep_private(const FolderPlan& plan);
  void offer(const std::string& path, const FolderPlan& plan, bool may_mount);
  bool cover(const std::string& path, const Entry& entry);
  [[nodiscard]] bool affords_links(const std::string& path, const std::string& origin) const;
  [[nodiscard]] std::string top_of_data(const std::string& path, const FolderPlan& plan) const;
  [[nodiscard]] bool walks_reach(const std::string& link) const;
  void link_folder(const std::string& top);
  void spread(const std::string& path, const std::string& origin, const FolderPlan& plan, InPlace::Way way);
  [[nodiscard]] Overlay::Places places_of(const Mount& mount) const;
  bool make(const std::string& path, Entry& entry);

  std::string folder_;
  std::string project_;
  std::string hidden_mounts_;  // unlike `folder_`, it stays where it is
  bool is_in_place_ = false;
  bool keeps_access_times_ = false;
  Listing listing_;
  std::map<std::string, InPlace> in_place_;
  std::vector<Mount> mounts_;
  std::map<std::string, std::vector<std::string>> unnamed_links_;  // their names, by folder
};

// Within a view's folder: its listing, the project's path, and the upper folders of its hidden overlays. Each of
// those has the shape of the view's root.
inline std::string listing_file(const std::string& folder) { return folder + "/listing"; }
inline std::string project_file(const std::string& folder) { return folder + "/project"; }
inline std::string uppers_dir(const std::string& folder) { return folder + "/uppers"; }

// The modification time of each link that a view has made, and the first access time of its links and copies.
inline constexpr std::int64_t kMarkSeconds = 946'684'800;
void make_link(const std::string& target, const std::string& path);

}  // namespace trimtab::project
