#include "project/overlay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.h"
#include "project/walk.h"

namespace trimtab::project {
namespace {

std::string path_of(const os::File& opened) { return "/proc/self/fd/" + std::to_string(opened.fd()); }

bool enter_namespace() try {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (user != 0 || unshare(CLONE_NEWNS) != 0) {
    // No setuid program works in a user namespace, and CUDA runs one to create /dev/nvidia-uvm if that is missing.
    if (user == 0 || (os::exists("/dev/nvidiactl") && !os::exists("/dev/nvidia-uvm"))) return false;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
    os::write_file("/proc/self/setgroups", "deny");
    os::write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
    os::write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
  }
  return mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
} catch (const os::Error&) {
  return false;
}

bool overlay_works(const std::string& folder) try {
  for (const char* part : {"/lower/inner", "/upper"}) os::make_directories(folder + part);
  const std::string view = folder + "/upper";
  Overlay overlay(folder + "/lower");
  if (!overlay.mount({view, folder + "/work", view})) return false;
  // Replacing a folder needs extended attributes, which not every file system has.
  return rmdir((view + "/inner").c_str()) == 0 && mkdir((view + "/inner").c_str(), S_IRWXU) == 0;
} catch (const os::Error&) {
  return false;
}

// Escapes a path as /proc/self/mountinfo does.
std::string escaped(std::string_view path) {
  std::string text;
  for (const char character : path) {
    const bool is_plain = std::string_view(" \t\n\\").find(character) == std::string_view::npos;
    text += is_plain ? std::string(1, character) : fmt::format("\\{:03o}", static_cast<int>(character));
  }
  return text;
}

}  // namespace

// A process cannot leave a namespace again, so a child tries first.
bool enable_overlays(const std::string& scratch) {
  static const bool kWorks = [folder = scratch + "/overlay-probe"] {
    const pid_t child = fork();
    if (child == 0) _exit(enter_namespace() && overlay_works(folder) ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    os::remove_tree(folder);
    return status == 0 && enter_namespace();
  }();
  return kWorks;
}

bool Overlay::can_cover(const std::string& lower) {
  struct stat status{};
  if (stat(lower.c_str(), &status) != 0) return false;
  // A user namespace knows only one user and one group, and cannot copy what belongs to another.
  if (geteuid() != 0 && (status.st_uid != geteuid() || status.st_gid != getegid())) return false;
  // An overlay does not show what is mounted within its folder.
  constexpr std::size_t kMountPointField = 4;
  const std::string inside = escaped(lower) + "/";
  return std::ranges::none_of(split(os::try_read_file("/proc/self/mountinfo").value_or(""), '\n'),
                              [&inside](const std::string& line) {
                                const std::vector<std::string> fields = split(line, ' ');
                                return fields.size() > kMountPointField && fields[kMountPointField].starts_with(inside);
                              });
}

bool Overlay::mount(const Folders& folders) {
  os::remove_tree(folders.work);
  for (const std::string& folder : {folders.upper, folders.work, folders.mount_point}) os::make_directories(folder);
  const auto info = os::file_info(lower_);
  if (!info) return false;
  chmod(folders.upper.c_str(), info->permissions | S_IRWXU);
  // Descriptors stand in for the paths, whose commas and colons the options would misread.
  const os::File lower = os::File::open(lower_, O_PATH | O_DIRECTORY);
  const os::File work = os::File::open(folders.work, O_PATH | O_DIRECTORY);
  os::File upper = os::File::open(folders.upper, O_PATH | O_DIRECTORY);
  const std::string layers =
      fmt::format("lowerdir={},upperdir={},workdir={}", path_of(lower), path_of(upper), path_of(work));
  // Files are moved out of the upper folder, so each must be whole. Without `volatile`, unmounting syncs the disk.
  for (const char* options :
       {",userxattr,index=off,metacopy=off,volatile", ",index=off,metacopy=off,redirect_dir=off"}) {
    if (::mount("overlay", folders.mount_point.c_str(), "overlay", 0, (layers + options).c_str()) != 0) continue;
    // The kernel falls back to a read-only mount where it cannot use the work folder.
    if (access(folders.mount_point.c_str(), W_OK) != 0) break;
    upper_ = std::move(upper);
    top_ = os::File::open(folders.mount_point, O_PATH | O_DIRECTORY);
    return true;
  }
  umount2(folders.mount_point.c_str(), MNT_DETACH);
  return false;
}

void Overlay::unmount() noexcept {
  if (is_mounted()) umount2(path_of(top_).c_str(), MNT_DETACH);
  top_.close();
  upper_.close();
}

bool Overlay::was_written_to() const { return is_mounted() && !names_in(path_of(upper_), 1).empty(); }

}  // namespace trimtab::project
