#pragma once
// An experiment as its readers see it. These values are what `--json` prints; docs/commands.md lists their keys.
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "engine/ledger.h"
#include "executors/attempt_fate.h"
#include "store/journal.h"
#include "store/state_folder.h"
#include "verdict/verdict.h"

namespace trimtab {

// An experiment for reading, without its trials in memory: its status, its best trial, and any one trial on request.
// Loading it costs the same however many trials there are. ExperimentViews adds what needs all of them.
class Summary {
 public:
  // Reads the experiment as it stands now. Throws InputError when the folder holds none.
  explicit Summary(std::string state_dir);
  Summary(const Summary&) = delete;
  Summary& operator=(const Summary&) = delete;

  // The journal's revision when it was read, and the revision of the latest change to the configuration.
  [[nodiscard]] std::int64_t revision() const { return revision_; }
  [[nodiscard]] std::int64_t configured_at() const { return configured_at_; }
  // The journal itself, which may have grown beyond `revision`.
  [[nodiscard]] Journal& journal() { return journal_; }

  [[nodiscard]] const Spec& spec() const { return experiment_.spec(); }
  [[nodiscard]] const Configuration& configuration() const { return experiment_.configuration(); }
  [[nodiscard]] ProjectFiles load_project_files() const { return journal_.load_files(); }
  [[nodiscard]] const std::string& state_dir() const { return state_dir_; }

  [[nodiscard]] bool is_running() const;
  // A message for the user while the running experiment's controller or agent is suspended. Empty otherwise.
  [[nodiscard]] std::string suspension() const;
  [[nodiscard]] Millis elapsed() const;
  [[nodiscard]] std::int64_t count(TrialState state) const { return digest_.count(state); }
  [[nodiscard]] std::int64_t trial_count() const;
  // Reads a trial as it stands in the journal now. Throws InputError if there is no such trial.
  [[nodiscard]] Trial load_trial(TrialId id);
  // Null when no trial is the best, and `no_best_reason` then says why.
  [[nodiscard]] const Trial* best_trial() const;
  [[nodiscard]] std::string no_best_reason() const;
  // A few of the running runs, and then a few of the queued ones.
  [[nodiscard]] std::vector<const Trial*> first_live_runs() const;
  [[nodiscard]] std::int64_t live_runs() const { return digest_.live_runs; }
  [[nodiscard]] std::int64_t runs_used() const { return digest_.runs_used; }
  // How the latest race stands, or how it ended. Empty if there was none.
  [[nodiscard]] std::string race() const;
  // Why the trial is in its state, with what it waits for or why it cannot win.
  [[nodiscard]] std::string reason_for(const Trial& trial) const;
  // Why the trial's checkpoint is not in the state folder. Empty if it is there, or if the trial has none.
  [[nodiscard]] std::string missing_checkpoint(const Trial& trial) const;

  // Without a controller, an attempt stays open in the journal after it has ended. These three tell how it really
  // stands, and are defined in uncollected.cpp. `attempt` is one of the run's. Its state may be "ended" or "unknown",
  // and its end is nullopt while it runs. Time counts only as far as the attempt is known to have run.
  [[nodiscard]] std::string_view state_of(const Trial& run, const Attempt& attempt) const;
  [[nodiscard]] std::optional<Millis> end_of(const Trial& run, const Attempt& attempt) const;
  [[nodiscard]] Millis duration(const Trial& trial) const;

  [[nodiscard]] Value status() const;
  // The same at less cost, for lists and gauges.
  [[nodiscard]] Value status_without_verdict() const;
  // Reads a bounded sample of the trials. The result is valid until the next call. Defined in verdict.cpp.
  [[nodiscard]] const Value& verdict() const;
  // What the verdict reads. It refers to this object.
  [[nodiscard]] verdict::SweepReader reader() const;
  // The sweep's sources and defaults, with the trust in each. Cached as the verdict is. Defined in priors.cpp.
  [[nodiscard]] const Value& priors() const;
  [[nodiscard]] Value trial(const Trial& trial) const;
  // As `trial`, with the objective, notes on the trial, and a command line that repeats it. Takes any trial.
  [[nodiscard]] Value best(const Trial& trial) const;

 private:
  friend class ExperimentViews;

  void take(Journal::Outline outline);
  // Whether the journal says that the experiment runs, though its controller has died.
  [[nodiscard]] bool is_abandoned() const;
  // These two take a run with an open attempt.
  [[nodiscard]] AttemptFate fate_of(const Trial& run) const;
  [[nodiscard]] std::string why_uncollected(const Trial& run) const;
  [[nodiscard]] Value attempt(const Trial& trial, std::int64_t number) const;
  // Empty unless the trial has a checkpoint, and that is in the state folder.
  [[nodiscard]] std::string checkpoint_path(const Trial& trial) const;
  [[nodiscard]] Value attempts(const Trial& run) const;
  [[nodiscard]] Value runs(const Trial& trial) const;
  [[nodiscard]] Value dir_of(const Trial& run) const;
  // A list of {text, trial}, where `trial` is an example of what the text tells of, or null.
  [[nodiscard]] Value warnings() const;
  // What a user should know before shipping the trial's result.
  [[nodiscard]] std::vector<std::string> notes_on(const Trial& trial) const;
  // A text that changes when the verdict is due to be worked out again.
  [[nodiscard]] std::string verdict_version() const;

  std::string state_dir_;
  std::optional<Holder> holder_;  // looked up before the journal is read, and again after
  mutable Journal journal_;
  std::int64_t revision_ = 0;
  std::int64_t configured_at_ = 0;
  Experiment experiment_;  // has trials only in an ExperimentViews
  Digest digest_;
  std::map<TrialId, Trial> named_trials_;
  Value accepted_changes_ = Value::list();
  mutable Value verdict_;
  mutable std::string verdict_version_;
  mutable Value priors_;
  mutable std::string priors_version_;
  CheckpointLedger ledger_;  // only to choose among a trial's checkpoints: it is not told of changes
};

// Whether this state folder holds results that a later start of its experiment has set aside.
bool is_set_aside(const std::string& state_dir);
// The result that a trial's view gives: for a repeated trial whose runs are not pooled yet, that of the shown run.
const Result& shown_result(const Trial& trial, const Spec& spec);

// JSON output gives all times in seconds.
Value in_seconds(Millis millis);
inline Value text_or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

}  // namespace trimtab
