#pragma once
// Moves trees and logs from one end of a stream to the other. Each `send_` function needs its `receive_` function at
// the other end, and both end with the same outcome. After TransferFailed the stream is fit for the next transfer.
#include <cstdint>
#include <stdexcept>
#include <string>

#include "shipping/content_cache.h"
#include "shipping/manifest.h"

namespace trimtab::shipping {

// A file could not be read or written, or did not arrive as listed.
class TransferFailed : public std::runtime_error {
 public:
  TransferFailed(const std::string& message, bool disk_full) : std::runtime_error(message), disk_full_(disk_full) {}
  // Whether the receiver's disk is full.
  [[nodiscard]] bool disk_full() const { return disk_full_; }

 private:
  bool disk_full_;
};

// What had to be sent, before compression.
struct Shipped {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

Shipped send_tree(FrameStream& stream, const Manifest& manifest);
// The tree is built in a new folder within `staging`, verified, and then takes the place of whatever is at `target`.
void receive_tree(FrameStream& stream, const std::string& target, const std::string& staging, ContentCache& cache);

// Sends what the receiver's copy lacks. A log grows at its end, but for the cut that keeps it within its cap.
void send_log(FrameStream& stream, const std::string& path);
// Unless the call is `final`, only the end of the copy is compared.
void receive_log(FrameStream& stream, const std::string& path, bool final);

}  // namespace trimtab::shipping
