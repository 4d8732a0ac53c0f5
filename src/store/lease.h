#pragma once
// A network file system may keep each host's locks to itself. So there the holder of a lock also keeps a file fresh,
// which other hosts can see.
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "core/text.h"

namespace trimtab {

// A claim on a file that other hosts can see, and that expires unless its holder keeps renewing it.
class Lease {
 public:
  // A killed holder's lease expires after this time. The hosts' clocks must agree to well within it.
  static constexpr Millis kLength = 30'000;

  // Writes the lease and renews it from a thread of its own. The destructor gives it up.
  Lease(std::string path, std::string holder_text);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Takes the lease if `is_free` says so. Of hosts that try at the same moment, only one asks; the others get null.
  static std::shared_ptr<Lease> try_take(const std::string& path, const std::string& holder_text,
                                         const std::function<bool()>& is_free);
  // The holder's text, or nullopt if nobody holds the lease or it has expired.
  static std::optional<std::string> holder(const std::string& path);

 private:
  std::string path_;
  std::string text_;
  std::int64_t pid_;
  std::unique_ptr<std::jthread> renewer_;
};

}  // namespace trimtab
