#pragma once
#include <optional>
#include <string>
#include <vector>

#include "engine/ask_and_tell.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {

// What trimtab.Study wraps: the engine's AskAndTell, with a clock and a journal. With a folder, every call is on the
// disk before it returns. Trials are given as maps of trimtab.StudyTrial's fields. Not thread-safe.
class Study {
 public:
  explicit Study(const Value& settings);

  // These are AskAndTell's. `ask` gives null once the space is used up.
  Value ask();
  bool report(TrialId id, std::int64_t step, const Value& metrics);
  Value tell(TrialId id, const Value& metrics);
  Value abandon(TrialId id, TrialState state, const std::string& reason);
  Value add(const Params& params, const Value& metrics);
  // Gives up the folder. Trials can still be read.
  void close();

  [[nodiscard]] Value trial(TrialId id) const;
  [[nodiscard]] Value trials() const;
  [[nodiscard]] Value best() const;
  [[nodiscard]] Value pareto() const;
  [[nodiscard]] Value importance(std::size_t objective) const;
  [[nodiscard]] Value searcher() const { return experiment().status().searcher; }

 private:
  // With the time set. Throws once the study is closed.
  AskAndTell& engine();
  void commit();
  [[nodiscard]] const Experiment& experiment() const { return engine_->experiment(); }
  [[nodiscard]] Value view(const Trial& trial) const;

  std::optional<FolderHold> lock_;
  std::optional<Journal> journal_;
  std::unique_ptr<AskAndTell> engine_;
  std::vector<Event> unsaved_;  // kept if storing fails, for the next call to store
  bool closed_ = false;
};

}  // namespace trimtab
