#pragma once
// Trees and logs from one end of a conduit to the other. Each function is met by its counterpart, and both end with
// the same outcome: TransferFailed leaves the conduit fit for the next transfer.
#include <cstdint>
#include <stdexcept>
#include <string>

#include "shipping/manifest.h"
#include "shipping/stock.h"

namespace trimtab::shipping {

// A file could not be read or written, or did not arrive as listed.
class TransferFailed : public std::runtime_error {
 public:
  TransferFailed(const std::string& message, bool disk_full) : std::runtime_error(message), disk_full_(disk_full) {}
  // The receiver's.
  [[nodiscard]] bool disk_full() const { return disk_full_; }

 private:
  bool disk_full_;
};

// What had to be sent, before compression.
struct Shipped {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

Shipped send_tree(Conduit& conduit, const Manifest& manifest);
// It is made in a new folder within `staging`, verified, and then takes the place of whatever is at `target`.
void receive_tree(Conduit& conduit, const std::string& target, const std::string& staging, Stock& stock);

// Sends what the receiver's copy lacks. A log grows at its end, but for the cut that keeps it within its cap.
void send_log(Conduit& conduit, const std::string& path);
// Unless it is `final`, only the end of the copy is compared.
void receive_log(Conduit& conduit, const std::string& path, bool final);

}  // namespace trimtab::shipping
