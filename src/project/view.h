#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/project_files.h"
#include "project/listing.h"
#include "project/overlay.h"

namespace trimtab::project {

// How a view provides a large file or a crowded folder, which trials read in place.
struct InPlace {
  enum class Method : std::uint8_t {
    kOverlay,
    kLink,
    kLinkEach,  // folders of the view's own, with a link for each file
    kCopy,
  };

  std::string origin;
  bool is_folder = false;
  Method method = Method::kLink;
  bool is_users_file = true;  // false for a part of a snapshot, which nobody changes

  [[nodiscard]] bool has_links() const { return method == Method::kLink || method == Method::kLinkEach; }
};

// A private copy of the project and its surroundings, for one trial at a time. It is a folder of folders, copies and
// links, with overlays where those are possible. All its functions throw os::Error.
class View {
 public:
  // Who uses the view. A gang is the workers of one distributed trial.
  enum class Use : std::uint8_t {
    kAlone,
    kFirstOfGang,  // without overlays, which the other workers would not see
    kJoinGang,     // another worker has made the view
    kInPlace,      // nothing is made: the listing only says what to watch
  };
  // An overlay, and the path of the listing that it serves.
  struct Mount {
    std::string path;
    Overlay overlay;
    bool is_hidden = false;  // the mount point is outside the view, and links to large files lead there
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

  // Has only folders, copies and links. A folder with an overlay on it is listed as empty.
  [[nodiscard]] const Listing& listing() const { return listing_; }
  [[nodiscard]] const std::map<std::string, InPlace>& in_place() const { return in_place_; }
  [[nodiscard]] const std::vector<Mount>& mounts() const { return mounts_; }
  // For a hidden overlay: the folder that stands for "/" in the path of its upper folder.
  [[nodiscard]] std::string upper_root(const Mount& mount) const;

  // Whether a trial may have read this copy, or followed the link that leads to this path, judged by access times.
  // Where the file system keeps none, true for everything but unnamed neighbours.
  [[nodiscard]] bool was_accessed(const std::string& path) const;
  [[nodiscard]] bool was_accessed_within(const std::string& path) const;
  // The links to unnamed neighbours that trials have followed. Nothing watches what lies behind those.
  [[nodiscard]] std::vector<std::string> followed_links() const;

  // The mount points of the overlays that are mounted within the view.
  [[nodiscard]] std::vector<std::string> covered_paths() const;
  [[nodiscard]] bool has_written_overlay() const;
  // Unmounts all overlays, or only those that were written to.
  void unmount(bool all);
  void remount();

  // Makes an entry and everything beneath it again, as listed. Its location must be free.
  void restore(const std::string& path);
  // Saves the listing in the view's folder, so that another process can clean up after a crash.
  void save_listing() const;
  // Adds an existing folder to the listing, so that it is kept between trials.
  void add_folder(const std::string& path);

 private:
  void apply_private_paths(const FolderPlan& plan);
  void provide(const std::string& path, const FolderPlan& plan, bool may_mount);
  bool mount_overlay(const std::string& path, const Entry& entry);
  [[nodiscard]] bool affords_links(const std::string& path, const std::string& origin) const;
  [[nodiscard]] std::string top_of_data(const std::string& path, const FolderPlan& plan) const;
  [[nodiscard]] bool is_safe_to_link(const std::string& link) const;
  void link_folder(const std::string& top);
  void list_entries(const std::string& path, const std::string& origin, const FolderPlan& plan, InPlace::Method method);
  [[nodiscard]] Overlay::Folders folders_of(const Mount& mount) const;
  bool make(const std::string& path, Entry& entry);

  std::string folder_;
  std::string project_;
  std::string hidden_mounts_;  // the folder of the hidden overlays' mount points, which does not move with the view
  bool is_in_place_ = false;
  bool keeps_access_times_ = false;
  Listing listing_;
  std::map<std::string, InPlace> in_place_;
  std::vector<Mount> mounts_;
  // The names of the links to unnamed neighbours, by folder.
  std::map<std::string, std::vector<std::string>> unnamed_links_;
};

// Files within a view's folder: its listing, the project's path, and the upper folders of its hidden overlays. Each
// upper folder has the same layout as the view's root.
inline std::string listing_file(const std::string& folder) { return folder + "/listing"; }
inline std::string project_file(const std::string& folder) { return folder + "/project"; }
inline std::string uppers_dir(const std::string& folder) { return folder + "/uppers"; }

// A time in 2000 that marks what a view has made: the mtime of its links, and the first atime of its links and copies.
inline constexpr std::int64_t kMarkSeconds = 946'684'800;
void make_link(const std::string& target, const std::string& path);

}  // namespace trimtab::project
