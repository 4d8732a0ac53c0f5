#pragma once
// Copy-on-write views of real folders. They exist in a mount namespace, which a process shares with its children.
#include <string>

#include "os/file.h"

namespace trimtab::project {

// Moves this process, which has one thread, into a mount namespace of its own, if an overlay with its changes in
// `scratch` works there. Without root that takes a user namespace too. The first call's answer stands.
bool enable_overlays(const std::string& scratch);

class Overlay {
 public:
  // `upper` and `work` are folders on one file system, and `upper` may be the mount point itself.
  struct Places {
    std::string upper;
    std::string work;
    std::string mount_point;
  };

  explicit Overlay(std::string lower) : lower_(std::move(lower)) {}
  Overlay(Overlay&&) = default;
  Overlay& operator=(Overlay&&) = delete;
  ~Overlay() { unmount(); }

  // Whether an overlay would show all that the real folder does, and let files in it be changed.
  static bool suits(const std::string& lower);

  // False when the system refuses. What `upper` holds already counts as written.
  bool mount(const Places& places);
  void unmount() noexcept;

  [[nodiscard]] const std::string& lower() const { return lower_; }
  [[nodiscard]] bool is_mounted() const { return static_cast<bool>(top_); }
  [[nodiscard]] bool was_written_to() const;

 private:
  std::string lower_;
  // These follow the folders wherever those are moved.
  os::File upper_;
  os::File top_;
};

}  // namespace trimtab::project
