#pragma once
#include <string>
#include <string_view>

#include "os/file.h"

namespace trimtab {

// Locks on digests and fingerprints, each a byte of one file, so that they work over NFS and leave nothing behind.
// The locks last as long as this object or its process. Two objects exclude each other, also within one process.
class CacheLocks {
 public:
  explicit CacheLocks(const std::string& path);

  // Keeps `gc` from removing what has this digest. Pins are shared, so this waits only during a removal.
  void pin(std::string_view digest) const;
  // Takes the right to remove what has this digest. Returns false while the digest is pinned.
  [[nodiscard]] bool try_lock_for_removal(std::string_view digest) const;
  // Takes the right to run the step with this fingerprint. A claim does not conflict with the two locks above.
  [[nodiscard]] bool try_claim(std::string_view fingerprint) const;

 private:
  os::File file_;
};

}  // namespace trimtab
