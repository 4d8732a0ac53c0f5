#pragma once
// An experiment as its readers see it. These values are what `--json` prints; docs/commands.md lists their keys.
#include <optional>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "engine/ledger.h"
#include "search/importance.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {

class Views {
 public:
  // Reads the experiment as it stands now. Throws InputError when the folder holds none.
  explicit Views(std::string state_dir);
  Views(const Views&) = delete;
  Views& operator=(const Views&) = delete;

  // Reads what was stored since, at a cost that depends on that alone. False when nothing has changed.
  bool catch_up();
  // Of the journal as it was read, and of its latest change to the configuration.
  [[nodiscard]] std::int64_t revision() const { return revision_; }
  [[nodiscard]] std::int64_t configured_at() const { return configured_at_; }
  // It may be ahead of `revision`.
  [[nodiscard]] Journal& journal() { return journal_; }

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const Spec& spec() const { return experiment_.spec(); }
  [[nodiscard]] const std::string& state_dir() const { return state_dir_; }

  [[nodiscard]] bool is_running() const;
  [[nodiscard]] Millis elapsed() const;
  [[nodiscard]] std::string reason_for(const Trial& trial) const;

  [[nodiscard]] Value status() const;
  [[nodiscard]] Value trial(const Trial& trial) const;
  [[nodiscard]] Value trials() const;
  // The same, with how it was chosen and a command line that repeats it.
  [[nodiscard]] Value best(const Trial& trial) const;
  // Why no trial is the best.
  [[nodiscard]] std::string no_best_reason() const;
  [[nodiscard]] Value metrics(const Trial& trial);
  // Of one trial, or else of all.
  [[nodiscard]] Value checkpoints(const Trial* only = nullptr) const;
  // The trial's ancestors and itself, oldest first, each with the steps that it contributed.
  [[nodiscard]] Value lineage(const Trial& trial) const;

 private:
  void read_configurations();
  [[nodiscard]] bool is_abandoned() const;
  [[nodiscard]] Value attempt(const Trial& trial, std::int64_t number) const;
  [[nodiscard]] Value warnings() const;

  std::string state_dir_;
  std::optional<Holder> holder_;  // looked up before the journal is read, and again after
  Journal journal_;
  std::int64_t revision_ = 0;
  std::int64_t configured_at_ = 0;
  Experiment experiment_;
  Value accepted_changes_;
  Ledger ledger_;  // only to choose among a trial's checkpoints: it is not told of changes
};

// Views give times in seconds.
Value in_seconds(Millis millis);
// Of all its attempts, up to now.
Millis duration_of(const Trial& trial);
// One entry of a lineage.
Value stage_of(const Trial& trial, std::int64_t to_step);

// Of the objective with this metric, or else of the first. Throws InputError.
std::size_t objective_index(const Spec& spec, const std::optional<std::string>& metric);
Value importance_view(const std::vector<Importance>& importances);

}  // namespace trimtab
