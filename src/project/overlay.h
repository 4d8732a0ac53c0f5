#pragma once
// Copy-on-write views of real folders. They exist in a mount namespace, which a process shares with its children.
#include <string>

#include "os/file.h"

namespace trimtab::project {

// Moves this single-threaded process into its own mount namespace, if an overlay that keeps its changes in `scratch`
// works there. Without root that takes a user namespace too. Later calls return the first call's answer.
bool enable_overlays(const std::string& scratch);

// One overlayfs mount over a real folder (`lower`). Writes go to an upper folder, so the real one never changes.
class Overlay {
 public:
  // The folders of a mount. `upper` and `work` are on one file system, and `upper` may be the mount point itself.
  struct Folders {
    std::string upper;
    std::string work;
    std::string mount_point;
  };

  explicit Overlay(std::string lower) : lower_(std::move(lower)) {}
  Overlay(Overlay&&) = default;
  Overlay& operator=(Overlay&&) = delete;
  ~Overlay() { unmount(); }

  // Whether an overlay would show everything in the real folder, and let its files be changed.
  static bool can_cover(const std::string& lower);

  // False when the system refuses. Files that are already in `upper` count as written.
  bool mount(const Folders& folders);
  void unmount() noexcept;

  [[nodiscard]] const std::string& lower() const { return lower_; }
  [[nodiscard]] bool is_mounted() const { return static_cast<bool>(top_); }
  [[nodiscard]] bool was_written_to() const;

 private:
  std::string lower_;
  // Descriptors of the upper folder and the mount point, which stay valid when the folders are moved.
  os::File upper_;
  os::File top_;
};

}  // namespace trimtab::project
