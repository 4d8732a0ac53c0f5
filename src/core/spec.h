#pragma once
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

struct NamedText {
  std::string name;
  std::string text;

  friend bool operator==(const NamedText&, const NamedText&) = default;
};

// A line for sh, or else the words of a program to execute. Both may hold ${{ placeholders }}.
struct Command {
  std::string line;
  std::vector<std::string> words;
};

struct Input {
  std::string name;
  std::string path;  // as written, relative to the config's folder; empty for a literal
  bool shared = false;
  Value literal;
};

struct Limits {
  std::optional<std::int64_t> trials;
  std::optional<std::int64_t> concurrency;  // none: as many as the resources allow
  std::optional<Millis> time;               // the sweep's running time, over all its runs
  bool drain = false;                       // at that time running trials finish, and are not interrupted
  std::optional<Millis> trial_time;         // for each attempt
  std::int64_t retries = 0;
  Millis grace = 10'000;
  std::int64_t failures = 10;
  std::int64_t log_bytes = std::int64_t{16} << 20;  // the key `log_size`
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
  std::string parameter;  // if not empty, it gives the count; where it is inactive, that is 1

  [[nodiscard]] bool makes_gangs() const { return fixed > 1 || !parameter.empty(); }
  [[nodiscard]] std::int64_t of(const Params& params) const;
  // Over all trials that the space can give.
  [[nodiscard]] std::int64_t fewest(const Space& space) const;
  [[nodiscard]] std::int64_t most(const Space& space) const;
};

struct CheckpointPolicy {
  std::int64_t keep = 1;                    // for each trial
  bool by_objective = false;                // the key `by`: `best` or `latest`
  std::optional<std::int64_t> keep_trials;  // only this many of the best finished trials keep theirs
};

// A sweep, whichever dialect it was written in. It holds no absolute path of its own making.
struct Spec {
  std::string name;
  Command command;
  std::vector<std::string> setup;
  std::vector<NamedText> env;
  std::vector<Input> inputs;
  std::vector<std::string> outputs;  // folders that each attempt finds empty, and fills
  std::vector<std::string> code;     // empty: trials run in the config's folder
  std::string workdir;               // where they run instead, in place or in a copy
  bool workdir_shared = false;       // it is on every host already, and nothing is copied
  std::string ignore_file;           // counts in place of .gitignore; empty for that one
  std::vector<std::string> shared;   // paths in the project that all trials use in common; "." runs them in place
  bool strict_shell = true;          // any failing line or part of a pipe fails a text command, not just the last
  std::string template_path;         // empty: none
  Value template_document;
  std::string template_text;                       // as written; each trial's copy is made from it
  std::string params_format = "--{name} {value}";  // a pattern, "argparse" or "hydra"
  std::vector<NamedText> metric_patterns;
  Protocols protocols;

  // Never empty. A pipeline's plain step has one without a metric, which any trial that exits with 0 meets.
  std::vector<Objective> objectives;
  std::vector<Constraint> constraints;
  Space space;
  std::vector<Params> start_with;  // may leave parameters out
  Component search{.name = "auto"};
  Component scheduler{.name = "none"};
  std::optional<std::int64_t> seed;

  Limits limits;
  Resources resources;
  WorkerCount workers;
  CheckpointPolicy checkpoints;
  std::vector<Component> executors{{.name = "local"}};  // at least one; they share the sweep

  [[nodiscard]] bool is_plain_step() const { return objectives.size() == 1 && objectives.front().metric.empty(); }
};

// False for a Study, and for an experiment that was only imported.
inline bool has_command(const Spec& spec) { return !spec.command.line.empty() || !spec.command.words.empty(); }

// Objectives that say nothing of `passes` go on with `last`, which is how an experiment from before that key began.
// What is known of steps that start over stays known.
void keep_passes(const Spec& previous, Spec& next);

// Whether some of its trials may run on other machines.
bool leaves_this_machine(const Spec& spec);

// The stored form, with the config file's own key names. Durations are milliseconds and sizes are bytes.
Value to_value(const Spec& spec);
Spec spec_from_value(const Value& stored);
inline void from_value(const Value& stored, Spec& spec) { spec = spec_from_value(stored); }

// The space as the config file writes it, in the long form.
Value to_value(const Space& space);
Space space_from_value(const Value& stored);

}  // namespace trimtab
