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

class Lease {
 public:
  // After its holder is killed, it runs out in this time. The hosts' clocks must agree to well within it.
  static constexpr Millis kLength = 30'000;

  // Renews it from a thread of its own, and gives it up in the end.
  Lease(std::string path, std::string holder_text);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Takes it if `is_free` says so. Of hosts that try at the same moment, one asks at a time, and the others get null.
  static std::shared_ptr<Lease> try_take(const std::string& path, const std::string& holder_text,
                                         const std::function<bool()>& is_free);
  // The holder's text, or nullopt if there is none or it has run out.
  static std::optional<std::string> holder(const std::string& path);

 private:
  std::string path_;
  std::string text_;
  std::int64_t pid_;
  std::unique_ptr<std::jthread> renewer_;
};

}  // namespace trimtab
