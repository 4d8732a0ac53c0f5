#pragma once
#include <string>
#include <string_view>

#include "os/file.h"

namespace trimtab {

// Locks on digests and fingerprints, each a byte of one file, so that they work over NFS and leave nothing behind.
// They last as long as this object or its process. Two objects exclude each other, also within one process.
class CacheLocks {
 public:
  explicit CacheLocks(const std::string& path);

  // Keeps whatever has this name from being removed. Any number may pin it; waits only while it is being removed.
  void pin(std::string_view digest) const;
  // The right to remove it. False while it is pinned.
  [[nodiscard]] bool try_seize(std::string_view digest) const;
  // The right to run the step with this fingerprint, which is apart from the other two.
  [[nodiscard]] bool try_claim(std::string_view fingerprint) const;

 private:
  os::File file_;
};

}  // namespace trimtab
