#pragma once
// A sweep as typed values. The table in core/config_keys.cpp ties each member to its config key, and a member's initial
// value is that key's default.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/objective.h"
#include "core/options.h"
#include "core/protocols.h"
#include "core/space.h"
#include "core/text.h"
#include "core/value.h"

namespace trimtab {

// A text with a name, such as an environment variable or a file and its content.
struct NamedText {
  std::string name;
  std::string text;

  friend bool operator==(const NamedText&, const NamedText&) = default;
};

// What a trial runs: a line for sh, or else the words of a program to execute. Both may hold ${{ placeholders }}.
struct Command {
  std::string line;
  std::vector<std::string> words;
};

// One entry of `inputs`: a file or folder, or else a literal value.
struct Input {
  std::string name;
  std::string path;     // as written, relative to the config's folder; empty for a literal
  bool shared = false;  // the path exists on every host, and is not copied
  Value literal;
};

// How many trials a sweep runs, how many at once, and for how long. An absent value means no limit.
struct Limits {
  std::optional<std::int64_t> trials;
  std::optional<std::int64_t> runs;         // of all trials together
  std::optional<double> target;             // no trial starts once the best value is this good
  std::optional<std::int64_t> patience;     // nor after so many trials without a real gain
  std::optional<std::int64_t> concurrency;  // none: as many as the resources allow
  std::optional<Millis> time;               // the sweep's running time, over all its runs
  bool drain = false;                       // when `time` is up, running trials may finish
  bool time_out = false;                    // when `time` is up, unfinished trials time out and keep their values
  std::optional<Millis> trial_time;         // for each attempt
  std::int64_t retries = 0;
  Millis grace = 10'000;                            // from SIGTERM to SIGKILL
  std::int64_t failures = 10;                       // the run gives up after so many, if no trial has succeeded
  std::int64_t log_bytes = std::int64_t{16} << 20;  // for each attempt's log
};

// The key `repeat`: the parameter in which the runs of a trial differ.
struct Repeat {
  std::string name;    // empty: a trial runs once
  Value::List values;  // one for each run; empty under `auto`

  [[nodiscard]] bool is_set() const { return !name.empty(); }
  [[nodiscard]] bool is_list() const { return !values.empty(); }
  [[nodiscard]] bool is_auto() const { return is_set() && !is_list(); }
};

// What one worker needs. Zero asks for nothing.
struct Resources {
  double gpus = 0;  // a whole number, or a fraction of one card
  double cpus = 0;
  std::int64_t memory_bytes = 0;
};

// The key `resources.workers`: how many runs of the command make up a trial.
struct WorkerCount {
  std::int64_t fixed = 1;
  std::string parameter;  // if not empty, this parameter gives the count, which is 1 where it is inactive

  [[nodiscard]] bool makes_gangs() const { return fixed > 1 || !parameter.empty(); }
  [[nodiscard]] std::int64_t of(const Params& params) const;
  // The smallest and the largest count of any trial that the space can give.
  [[nodiscard]] std::int64_t fewest(const Space& space) const;
  [[nodiscard]] std::int64_t most(const Space& space) const;
};

// Which checkpoints are kept.
struct CheckpointPolicy {
  std::int64_t keep = 1;                    // for each trial
  bool by_objective = false;                // keep a trial's best checkpoints, not its latest
  std::optional<std::int64_t> keep_trials;  // only this many of the best finished trials keep theirs
};

// The key `results_file`: the results in another tool's form, which are written at the end of each run.
struct ResultsFile {
  std::string format;  // empty: no file is written
  std::string path;    // as written, relative to the config's folder
  Value header;        // a map of further entries for the file's top level, or null
};

// A sweep, whichever dialect it was written in. Its only absolute paths are those that the user wrote.
struct Spec {
  std::string name;
  Command command;
  std::vector<std::string> setup;
  std::vector<NamedText> env;
  std::vector<Input> inputs;
  std::vector<std::string> outputs;  // folders that each attempt finds empty, and fills
  std::vector<std::string> code;     // empty: trials run in the config's folder
  std::string workdir;               // the project's folder, if that is not the config's
  bool workdir_shared = false;       // `workdir` is on every host already, and nothing is copied
  std::string ignore_file;           // the file that is read in place of .gitignore, if any
  std::vector<std::string> shared;   // paths in the project that all trials use in common; "." runs them in place
  bool strict_shell = true;          // any failing line or part of a pipe fails a text command, not just the last
  std::string template_path;         // empty: none
  Value template_document;
  std::string template_text;                       // as written; each trial's copy is made from it
  std::string params_format = "--{name} {value}";  // a pattern, "argparse" or "hydra"
  std::vector<NamedText> metric_patterns;
  Protocols protocols;

  // Never empty. A pipeline's plain step, and a sweep with `objective: none`, have one without a metric, which any
  // trial that exits with 0 meets.
  std::vector<Objective> objectives;
  std::vector<Constraint> constraints;
  Space space;
  bool learns_space = false;  // the config has no `space`, which holds what trials have asked for; see declaration.h
  std::vector<Params> start_with;  // may leave parameters out
  Params defaults;                 // the baseline, which may lie outside the space; null for none
  Value::List learn_from;          // each is a map of `path`, and of `metric`, `goal` and `study` where given
  Repeat repeat;
  Component search{.name = "auto"};
  Component scheduler{.name = "none"};
  std::optional<std::int64_t> seed;

  Limits limits;
  Resources resources;
  WorkerCount workers;
  CheckpointPolicy checkpoints;
  std::vector<Component> executors{{.name = "local"}};  // at least one; they share the sweep
  ResultsFile results_file;

  [[nodiscard]] bool lacks_objective() const { return objectives.size() == 1 && objectives.front().metric.empty(); }
  [[nodiscard]] bool is_plain_step() const { return lacks_objective() && space.size() == 0; }
};

// False for a Study, and for an experiment that was only imported.
inline bool has_command(const Spec& spec) { return !spec.command.line.empty() || !spec.command.words.empty(); }

// Carries over to `next` whether steps have been seen to start over. If `previous` had `passes: last`, as an experiment
// from before that key does, objectives that leave `passes` out keep that value.
void keep_passes(const Spec& previous, Spec& next);

// The defaults with the space's constants, which every trial needs. All else is left to the program.
Params params_of_defaults(const Spec& spec);

// Whether some of the sweep's trials may run on other machines.
bool leaves_this_machine(const Spec& spec);

// The stored form, with the config file's own key names. Durations are milliseconds and sizes are bytes.
Value to_value(const Spec& spec);
Spec spec_from_value(const Value& stored);
inline void from_value(const Value& stored, Spec& spec) { spec = spec_from_value(stored); }

// The space as the config file writes it, in the long form.
Value to_value(const Space& space);
Space space_from_value(const Value& stored);

}  // namespace trimtab
