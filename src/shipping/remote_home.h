#pragma once
// The files in an agent's home on another disk, over a connection of their own, so that they never delay reports.
#include <string>

#include "core/ids.h"
#include "shipping/transfer.h"

namespace trimtab::shipping {

// What is sent to a host. A tree of any kind but the last never changes, so one that is there already is not sent
// again.
enum class TreeKind : std::uint8_t {
  kCode,   // cached on the host
  kInput,  // cached, and read-only
  kCheckpoint,
  kTrialFolder,
};

// The controller's end of that connection. Paths are relative, and the same in the state folder and in the home. Every
// call blocks, and throws ConnectionLost or TransferFailed.
class RemoteHome {
 public:
  // The descriptors are borrowed, and lead to `serve_home`.
  RemoteHome(int input, int output, std::string state_dir) : stream_(input, output), state_dir_(std::move(state_dir)) {}

  // Sends the manifest's tree, or without one the tree at that path in the state folder.
  Shipped send(const std::string& path, TreeKind kind, const Manifest* manifest = nullptr);
  // Copies a tree into the state folder. False when the host has nothing at that path.
  bool fetch(const std::string& path);
  void fetch_log(AttemptKey key, bool final);
  void remove(const std::string& path);

 private:
  FrameStream stream_;
  std::string state_dir_;
  RecentFiles recent_;
};

// Where trees are put together, in a home or a state folder.
inline std::string staging_dir(const std::string& home) { return home + "/incoming"; }

// The host's end of the connection. It returns when the connection closes. `root` holds the cache.
void serve_home(int input, int output, const std::string& home, const std::string& root);

}  // namespace trimtab::shipping
