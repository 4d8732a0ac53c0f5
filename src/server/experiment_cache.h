#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "views/curves.h"
#include "views/experiment_views.h"

namespace trimtab::server {

// One experiment, kept in memory and brought up to date from its journal. However many pages are open, each event is
// read once and each answer worked out once. Safe to use from any thread. The functions that read the experiment throw
// http::Refusal while its folder holds none.
class ExperimentCache {
 public:
  // What is kept in memory. One thread at a time may use it.
  struct State {
    ExperimentViews views;
    CurveCache curves;
    // The change that the latest server-sent event told of, and that event's text.
    std::pair<std::string, std::string> last_event;

    explicit State(const std::string& state_dir) : views(state_dir) {}
  };

  // Gives one thread the state for as long as it lives, and counts the CPU time that the thread spends meanwhile.
  class Lock {
   public:
    Lock(ExperimentCache& owner, std::unique_lock<std::mutex> held);
    ~Lock();
    State& operator*() const { return *owner_->state_; }
    State* operator->() const { return &**this; }

   private:
    ExperimentCache* owner_;
    std::unique_lock<std::mutex> held_;
    Millis cpu_at_start_;
  };

  // A state with this revision or a later one is new enough. Nullopt asks for the journal as it stands.
  using Revision = std::optional<std::int64_t>;
  using Reader = std::function<Value(State&)>;

  explicit ExperimentCache(std::string state_dir) : state_dir_(std::move(state_dir)) {}

  Lock lock(Revision enough = std::nullopt);
  // For event streams. It looks at the journal so seldom that their readers take a small share of one core.
  Lock lock_paced();
  // The reader's answer as JSON. Callers with the same key share it until the experiment changes, or for a second. With
  // a revision they share it for ten, since pages that got the same event ask at moments of their own.
  std::string read_shared(const std::string& key, const Reader& reader, Revision enough);

  // For an answer that takes long and changes seldom. Only the first to ask with a new `version` runs `work`.
  Value work_out_once(const std::string& key, const std::string& version, const std::function<Value()>& work);

 private:
  struct SharedAnswer {
    std::string json;
    Millis made = 0;
  };

  void catch_up(Revision enough);

  std::string state_dir_;
  std::mutex mutex_;
  std::optional<State> state_;
  std::string journal_identity_;
  std::map<std::string, SharedAnswer> shared_;
  Millis caught_up_ = 0;  // when the journal was last looked at
  Millis cpu_since_ = 0;  // what readers have spent since `caught_up_`

  std::mutex slow_mutex_;
  std::map<std::string, std::pair<std::string, Value>> slow_answers_;
};

}  // namespace trimtab::server
