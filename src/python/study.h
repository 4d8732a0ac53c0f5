#pragma once
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "engine/advisor.h"
#include "engine/recorder.h"
#include "os/lock.h"
#include "store/journal.h"

namespace trimtab {

// An experiment whose trials run in the caller's process: what trimtab.Study wraps. With a folder, every call is
// on the disk before it returns. Trials are given as maps of trimtab.StudyTrial's fields. Not thread-safe.
class Study {
 public:
  explicit Study(const Value& settings);

  // A waiting trial, or else a new one. Null once the space is used up.
  Value ask();
  // Whether the trial should end now.
  bool report(TrialId id, std::int64_t step, const Value& metrics);
  // Ends the trial with these last metrics, which may be empty.
  Value tell(TrialId id, const Value& metrics);
  Value abandon(TrialId id, TrialState state, const std::string& reason);
  // Without metrics, the trial waits to be asked for.
  Value add(const Params& params, const Value& metrics);
  // Gives up the folder. Trials can still be read.
  void close();

  [[nodiscard]] Value trial(TrialId id) const;
  [[nodiscard]] Value trials() const;
  [[nodiscard]] Value best() const;
  [[nodiscard]] Value pareto() const;
  [[nodiscard]] Value importance(std::size_t objective) const;
  [[nodiscard]] Value searcher() const { return recorder_.experiment().status().searcher; }

 private:
  void resume();
  // A trial that can take a result.
  const Trial& unfinished(TrialId id);
  void conclude(const Trial& trial, const Value& metrics);
  bool carry_out(const Trial& trial, const Decision& decision);
  void advise(const Question& question);
  void commit();
  void check_open();
  [[nodiscard]] Value view(const Trial& trial) const;

  std::optional<os::FileLock> lock_;
  std::optional<Journal> journal_;
  Recorder recorder_{Experiment()};
  std::unique_ptr<Advisor> searcher_;
  std::unique_ptr<Advisor> scheduler_;
  DecisionSteps decision_steps_;
  std::set<TrialId> untold_;    // ended by the scheduler, and so still open to one `tell`
  std::vector<Event> unsaved_;  // kept if storing fails, for the next call to store
  bool closed_ = false;
};

}  // namespace trimtab
