#pragma once
// The experiments that a server shows. A request names one by an id from this list, and never by a path.
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/followed.h"

namespace trimtab::server {

// Safe to use from any thread.
class Catalog {
 public:
  struct Entry {
    std::string id;
    std::string state_dir;
  };
  using Finder = std::function<std::vector<Entry>()>;

  // `find` is asked again for each request, so that new experiments appear.
  explicit Catalog(Finder find) : find_(std::move(find)) {}

  [[nodiscard]] std::vector<Entry> entries() const { return find_(); }
  // Of a sweep or a pipeline. Throws http::Refusal.
  [[nodiscard]] std::string state_dir(const std::string& id) const;
  // Of a sweep, or of a pipeline's step, which may be left out as on the command line. Throws http::Refusal.
  [[nodiscard]] std::string sweep_dir(const std::string& id, const std::optional<std::string>& step) const;

  // All who read a state folder share one copy of it in memory, until none has asked for some minutes.
  std::shared_ptr<Followed> follow(const std::string& state_dir);
  // Loads the only experiment, if there is just one. Never throws.
  void read_ahead();

 private:
  struct Kept {
    std::shared_ptr<Followed> followed;
    Millis last_asked = 0;
  };

  Finder find_;
  std::mutex mutex_;
  std::map<std::string, Kept> kept_;
};

// Whether `path`, with every link resolved, lies in `folder`. Both must exist.
bool lies_within(const std::string& path, const std::string& folder);

}  // namespace trimtab::server
