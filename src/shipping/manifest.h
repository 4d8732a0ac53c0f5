#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "os/file.h"
#include "shipping/conduit.h"
#include "store/snapshot.h"

namespace trimtab::shipping {

struct Entry {
  std::string path;  // within the tree; empty for its top
  os::FileInfo::Kind kind = os::FileInfo::Kind::kDirectory;
  unsigned permissions = 0755;
  std::int64_t bytes = 0;
  std::string content;  // a file's SHA-256, or a link's target
  std::string origin;   // where the sender has it; it does not travel
};

// A tree by content. Its top comes first, and every folder before what it holds.
using Manifest = std::vector<Entry>;

// A folder or a single file, as it is: links stay links. Pipes, sockets and devices are left out. Throws os::Error.
Manifest manifest_of(const std::string& path);
// A folder that holds these files, under `prefix` if that is not empty.
Manifest manifest_of(const std::vector<SourceFile>& files, const std::string& prefix);

void put_manifest(Conduit& conduit, const Manifest& manifest);
// No entry of it leads out of the tree, whatever was sent.
Manifest take_manifest(Conduit& conduit);

}  // namespace trimtab::shipping
