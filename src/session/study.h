#pragma once
#include <string>

#include "engine/ask_and_tell.h"
#include "session/session.h"

namespace trimtab {

// What trimtab.Study wraps: a session whose caller runs the trials itself. With a folder, every call is on the disk
// before it returns. Trials are returned as maps of trimtab.StudyTrial's fields. Not thread-safe.
class Study {
 public:
  // `settings` are those that python/trimtab/study.py gathers.
  explicit Study(const Value& settings);

  // AskAndTell describes these. Once the search is over, `ask` returns a map of `ended`, the reason, and `exhausted`.
  // `which` is a map of `id` and `run`; without a run it means the trial's only open run.
  Value ask();
  bool report(const Value& which, std::int64_t step, const Value& metrics);
  Value tell(const Value& which, const Value& metrics);
  Value abandon(const Value& which, TrialState state, const std::string& reason);
  void confirm(const Value& runs, const std::string& parameter);
  [[nodiscard]] Value is_racing() const { return experiment().status().race.stage != Race::Stage::kOver; }
  Value add(const Params& params, const Value& metrics);
  // Gives up the folder. Trials can still be read.
  void close();

  [[nodiscard]] Value trial(TrialId id) const { return view(experiment().trial(id)); }
  [[nodiscard]] Value trials() const;
  [[nodiscard]] Value best() const;
  [[nodiscard]] Value pareto() const;
  [[nodiscard]] Value importance(std::size_t objective) const;
  [[nodiscard]] Value verdict() const;
  [[nodiscard]] Value priors() const;
  // Empty unless the searcher cannot use the study's sources.
  [[nodiscard]] Value sources_warning() const;
  [[nodiscard]] Value searcher() const { return experiment().status().searcher; }

 private:
  Study(const Spec& spec, const std::string& dir, bool expects_passes);
  Study(Spec spec, Value::List sources, const std::string& dir, bool expects_passes);
  // Sets the time and returns the driver. Throws InputError once the study is closed.
  AskAndTell& driver();
  [[nodiscard]] const Experiment& experiment() const { return session_.experiment(); }
  [[nodiscard]] TrialId run_meant_by(const Value& which) const;
  [[nodiscard]] Value view(const Trial& trial) const;

  Session session_;
  AskAndTell driver_;
  bool closed_ = false;
};

}  // namespace trimtab
