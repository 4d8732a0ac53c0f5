#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "os/file.h"
#include "shipping/frame_stream.h"
#include "store/snapshot.h"

namespace trimtab::shipping {

// One file, folder or link of a tree.
struct Entry {
  std::string path;  // within the tree; empty for its top
  os::FileInfo::Kind kind = os::FileInfo::Kind::kDirectory;
  unsigned permissions = 0755;
  std::int64_t bytes = 0;
  std::string content;  // a file's SHA-256, or a link's target
  std::string origin;   // where the sender has the entry; this is not sent
};

// A tree by content. Its top comes first, and every folder before what it holds.
using Manifest = std::vector<Entry>;

// A folder or a single file, as it is: links stay links. Pipes, sockets and devices are left out. Throws os::Error.
Manifest manifest_of(const std::string& path);
// A folder that holds these files, under `prefix` if that is not empty.
Manifest manifest_of(const std::vector<SourceFile>& files, const std::string& prefix);

void put_manifest(FrameStream& stream, const Manifest& manifest);
// No entry of the result leads out of the tree, whatever was sent.
Manifest take_manifest(FrameStream& stream);

}  // namespace trimtab::shipping
