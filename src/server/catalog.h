#pragma once
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/experiment_cache.h"

namespace trimtab::server {

// The experiments that a server shows. A request names one by an id from this list, and never by a path. Safe to use
// from any thread. The functions that take an id throw http::Refusal for an unknown experiment or step.
class Catalog {
 public:
  // An experiment's name in addresses, and its state folder.
  struct Entry {
    std::string id;
    std::string state_dir;
  };
  using Finder = std::function<std::vector<Entry>()>;

  // `find` is asked again for each list and each unknown id, so that new experiments appear.
  explicit Catalog(Finder find) : find_(std::move(find)) {}

  [[nodiscard]] std::vector<Entry> entries() const;
  // The state folder of a sweep or a pipeline.
  [[nodiscard]] std::string state_dir(const std::string& id) const;
  // The state folder of a sweep, or of a pipeline's step. The step may be left out as on the command line.
  [[nodiscard]] std::string sweep_dir(const std::string& id, const std::optional<std::string>& step) const;
  // The status of a pipeline as a whole. Null when the id and the step name a sweep.
  [[nodiscard]] Value status_if_pipeline(const std::string& id, const std::optional<std::string>& step) const;

  // All who read a state folder share one copy of it in memory, until none has asked for some minutes.
  std::shared_ptr<ExperimentCache> follow(const std::string& state_dir);
  // Loads the only experiment, if there is just one that is not set aside. Never throws.
  void read_ahead();

 private:
  struct Kept {
    std::shared_ptr<ExperimentCache> followed;
    Millis last_asked = 0;
  };

  Finder find_;
  mutable std::mutex mutex_;
  mutable std::vector<Entry> last_found_;
  std::map<std::string, Kept> kept_;
};

}  // namespace trimtab::server
