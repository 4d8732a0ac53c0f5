#pragma once
// An experiment as its readers see it. These values are what `--json` prints; docs/commands.md lists their keys.
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "engine/ledger.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {

// What can be told without reading all trials, and so at a cost that does not grow with them. Views has the rest.
class Summary {
 public:
  // Reads the experiment as it stands now. Throws InputError when the folder holds none.
  explicit Summary(std::string state_dir);
  Summary(const Summary&) = delete;
  Summary& operator=(const Summary&) = delete;

  // Of the journal as it was read, and of its latest change to the configuration.
  [[nodiscard]] std::int64_t revision() const { return revision_; }
  [[nodiscard]] std::int64_t configured_at() const { return configured_at_; }
  // It may be ahead of `revision`.
  [[nodiscard]] Journal& journal() { return journal_; }

  [[nodiscard]] const Spec& spec() const { return experiment_.spec(); }
  [[nodiscard]] const Configuration& configuration() const { return experiment_.configuration(); }
  [[nodiscard]] const std::string& state_dir() const { return state_dir_; }

  [[nodiscard]] bool is_running() const;
  // What to tell the user if it is running, but its controller or agent is suspended; else empty.
  [[nodiscard]] std::string suspension() const;
  [[nodiscard]] Millis elapsed() const;
  [[nodiscard]] std::int64_t count(TrialState state) const { return digest_.count(state); }
  [[nodiscard]] std::int64_t trial_count() const;
  // As it stands in the journal now. Throws InputError if there is no such trial.
  [[nodiscard]] Trial load_trial(TrialId id);
  // Null when no trial is the best, and `no_best_reason` then says why.
  [[nodiscard]] const Trial* best_trial() const;
  [[nodiscard]] std::string no_best_reason() const;
  // Some that run, and then some that are queued.
  [[nodiscard]] std::vector<const Trial*> first_live_trials() const;
  // The parameters that have made no difference so far.
  [[nodiscard]] const std::vector<NoEffect>& no_effect() const { return digest_.no_effect; }
  [[nodiscard]] std::string reason_for(const Trial& trial) const;

  [[nodiscard]] Value status() const;
  [[nodiscard]] Value trial(const Trial& trial) const;
  // The same, with how it was chosen, notes on it, and a command line that repeats it.
  [[nodiscard]] Value best(const Trial& trial) const;

 private:
  friend class Views;

  void take(Journal::Outline outline);
  void read_configurations();
  [[nodiscard]] bool is_abandoned() const;
  [[nodiscard]] Value attempt(const Trial& trial, std::int64_t number) const;
  [[nodiscard]] Value warnings() const;
  // What one should know before shipping it.
  [[nodiscard]] std::vector<std::string> notes_on(const Trial& trial) const;

  std::string state_dir_;
  std::optional<Holder> holder_;  // looked up before the journal is read, and again after
  Journal journal_;
  std::int64_t revision_ = 0;
  std::int64_t configured_at_ = 0;
  Experiment experiment_;  // has trials only in Views
  Digest digest_;
  std::map<TrialId, Trial> named_trials_;
  Value accepted_changes_ = Value::list();
  Ledger ledger_;  // only to choose among a trial's checkpoints: it is not told of changes
};

// Views give times in seconds.
Value in_seconds(Millis millis);

}  // namespace trimtab
