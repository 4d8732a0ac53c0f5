#pragma once
// A network file system may keep each host's locks to itself. So there the holder of a lock also keeps a file fresh,
// which other hosts can see.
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

  // The holder's text, or nullopt if there is none or it has run out.
  static std::optional<std::string> holder(const std::string& path);

 private:
  std::string path_;
  std::string text_;
  std::int64_t pid_;
  std::unique_ptr<std::jthread> renewer_;
};

}  // namespace trimtab
