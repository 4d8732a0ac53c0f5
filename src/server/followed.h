#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "views/curves.h"
#include "views/views.h"

namespace trimtab::server {

// One experiment, kept in memory and brought up to date from its journal. However many pages are open, each event is
// read once and each answer worked out once. Safe to use from any thread.
class Followed {
 public:
  // What a reader may use, for as long as its function runs.
  struct State {
    Views views;
    CurveCache curves;
    std::pair<std::string, std::string> last_event;  // which change it tells of, and its text

    explicit State(const std::string& state_dir) : views(state_dir) {}
  };
  // Any state with this revision or a later one will do. Nullopt asks for the journal as it stands.
  using Revision = std::optional<std::int64_t>;
  using Reader = std::function<Value(State&)>;

  explicit Followed(std::string state_dir) : state_dir_(std::move(state_dir)) {}

  // Throws http::Refusal while the folder holds no experiment.
  Value read(const Reader& reader, Revision enough = std::nullopt);
  // The same as JSON. Those who ask with one key share the answer until the experiment changes, or for a second.
  // With a revision it is ten, since pages that heard the same event ask at moments of their own.
  std::string read_shared(const std::string& key, const Reader& reader, Revision enough = std::nullopt);
  // For those who watch. It looks at the journal so seldom that readers take a small share of one core.
  Value read_paced(const Reader& reader);

  // For an answer that takes long and changes seldom. Only the first to ask with a new `version` runs `work`.
  Value work_out_once(const std::string& key, const std::string& version, const std::function<Value()>& work);

 private:
  struct Shared {
    std::string json;
    Millis made = 0;
  };

  void catch_up(Revision enough);
  Value timed(const Reader& reader);

  std::string state_dir_;
  std::mutex mutex_;
  std::optional<State> state_;
  std::string journal_identity_;
  std::map<std::string, Shared> shared_;
  Millis caught_up_ = 0;
  Millis cpu_since_ = 0;  // spent on readers since then

  std::mutex slow_mutex_;
  std::map<std::string, std::pair<std::string, Value>> slow_answers_;
};

}  // namespace trimtab::server
