#include "os/socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>

#include "os/process.h"

namespace trimtab::os {
namespace {

sockaddr_un address_of(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) throw Error("use the socket " + path, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  return address;
}

File new_socket(const std::string& path) {
  File socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), path);
  if (!socket) fail("make the socket", path);
  return socket;
}

std::string base36(std::uint64_t number) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, 36).ptr};
}

std::string claim_private_folder(const std::string& path) {
  // A socket's address has room for 107 bytes, of which its name takes up to this many.
  constexpr std::size_t kLongestName = 32;
  if (path.size() + kLongestName >= sizeof(sockaddr_un::sun_path)) throw Error("keep sockets in " + path, ENAMETOOLONG);
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail("make the folder", path);
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) fail("examine", path);
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077U) != 0)
    throw Error("use " + path + ", which must be a folder of yours with mode 0700", EPERM);
  if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) fail("write in", path);
  return path;
}

}  // namespace

std::string runtime_dir() {
  const auto variable = [](const char* name) { return environment_variable(name).value_or(""); };
  if (const std::string named = variable("TRIMTAB_RUNTIME_DIR"); !named.empty())
    return claim_private_folder(absolute_path(named));
  const std::array<std::string, 5> parents = {"/tmp", variable("TMPDIR"), variable("XDG_RUNTIME_DIR"), "/dev/shm",
                                              "/var/tmp"};
  int first_cause = 0;
  for (const std::string& parent : parents) {
    try {
      if (parent.starts_with('/'))
        return claim_private_folder(absolute_path("trimtab-" + std::to_string(geteuid()), parent));
    } catch (const Error& error) {
      if (first_cause == 0) first_cause = error.code();
    }
  }
  throw Error(
      "make a private folder for sockets in /tmp, TMPDIR, XDG_RUNTIME_DIR, /dev/shm or /var/tmp "
      "(TRIMTAB_RUNTIME_DIR names another place)",
      first_cause);
}

std::string folder_identity(const std::string& folder) {
  struct statx status{};
  if (statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) fail("examine", folder);
  const std::uint64_t device = (std::uint64_t{status.stx_dev_major} << 20U) + status.stx_dev_minor;
  // Inode numbers are reused at once; the time of birth tells a new folder from the one deleted before it.
  const std::uint32_t birth = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime.tv_nsec : 0;
  return base36(device) + "-" + base36(status.stx_ino) + "-" + base36(birth);
}

std::string socket_path(const std::string& state_dir, std::string_view role) {
  return runtime_dir() + "/" + folder_identity(state_dir) + "." + std::string(role);
}

File listen_at(const std::string& path) {
  const sockaddr_un address = address_of(path);
  File socket = new_socket(path);
  unlink(path.c_str());
  if (bind(socket.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket.fd(), SOMAXCONN) != 0) {
    fail("listen at", path);
  }
  return socket;
}

std::optional<File> try_connect(const std::string& path) {
  const sockaddr_un address = address_of(path);
  File socket = new_socket(path);
  if (TEMP_FAILURE_RETRY(connect(socket.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address)) == 0) {
    // The listener's user is checked, because what is sent includes the environment.
    ucred listener{};
    socklen_t size = sizeof listener;
    if (getsockopt(socket.fd(), SOL_SOCKET, SO_PEERCRED, &listener, &size) != 0) fail("examine", path);
    if (listener.uid != geteuid()) throw Error("use " + path + ", at which another user listens", EPERM);
    return socket;
  }
  if (errno != ENOENT && errno != ECONNREFUSED) fail("connect to", path);
  return std::nullopt;
}

std::pair<File, File> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail("make", "a socket");
  return {File(ends[0], "a socket"), File(ends[1], "a socket")};
}

}  // namespace trimtab::os
