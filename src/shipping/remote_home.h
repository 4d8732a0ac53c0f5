#pragma once
// The files in an agent's home on another disk, over a connection of their own, so that they never delay reports.
#include <string>

#include "core/ids.h"
#include "shipping/transfer.h"

namespace trimtab::shipping {

enum class Cargo : std::uint8_t {
  kCode,        // cached on the host
  kInput,       // cached, and read-only
  kCheckpoint,  // like those two it never changes, so one that is there is not looked at
  kTrialFolder,
};

// The controller's end. Paths are relative, and the same in the state folder and in the home. Every call blocks, and
// throws ConnectionLost or TransferFailed.
class RemoteHome {
 public:
  // The descriptors are borrowed, and lead to `serve_home`.
  RemoteHome(int input, int output, std::string state_dir)
      : conduit_(input, output), state_dir_(std::move(state_dir)) {}

  // Without a manifest it is the tree in the state folder.
  Shipped send(const std::string& path, Cargo cargo, const Manifest* manifest = nullptr);
  // False when the host has nothing there.
  bool fetch(const std::string& path);
  void fetch_log(AttemptKey key, bool final);
  void remove(const std::string& path);

 private:
  Conduit conduit_;
  std::string state_dir_;
  RecentFiles recent_;
};

// Where trees are put together, in a home or a state folder.
inline std::string staging_dir(const std::string& home) { return home + "/incoming"; }

// The host's end. It returns when the connection closes. `root` holds the cache.
void serve_home(int input, int output, const std::string& home, const std::string& root);

}  // namespace trimtab::shipping
