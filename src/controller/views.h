#pragma once
// An experiment as its readers see it. These values are what `--json` prints; docs/commands.md lists their keys.
#include <optional>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "engine/ledger.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {

class Views {
 public:
  // Reads the experiment as it stands now. Throws InputError when the folder holds none.
  explicit Views(std::string state_dir);
  Views(const Views&) = delete;
  Views& operator=(const Views&) = delete;

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const Spec& spec() const { return experiment_.spec(); }
  [[nodiscard]] const std::string& state_dir() const { return state_dir_; }

  [[nodiscard]] Value status();
  [[nodiscard]] Value trial(const Trial& trial) const;
  [[nodiscard]] Value trials() const;
  // The same, with how it was chosen and a command line that repeats it.
  [[nodiscard]] Value best(const Trial& trial) const;
  // Why no trial is the best.
  [[nodiscard]] std::string no_best_reason() const;
  [[nodiscard]] Value metrics(const Trial& trial);
  [[nodiscard]] Value checkpoints() const;
  // The trial's ancestors and itself, oldest first, each with the steps that it contributed.
  [[nodiscard]] Value lineage(const Trial& trial) const;

 private:
  [[nodiscard]] bool is_abandoned() const;
  [[nodiscard]] std::string reason_for(const Trial& trial) const;
  [[nodiscard]] Value attempt(const Trial& trial, std::int64_t number) const;
  [[nodiscard]] Value warnings() const;
  [[nodiscard]] Value accepted_changes();

  std::string state_dir_;
  std::optional<Holder> holder_;  // looked up before the journal is read, and again after
  Journal journal_;
  Experiment experiment_;
  Ledger ledger_;
};

}  // namespace trimtab
