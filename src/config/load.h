#pragma once
// The ways in which users' input becomes a Spec. Every function throws one InputError that lists all that is wrong.
// Messages and warnings are safe to print: users' text in them is made printable.
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options.h"
#include "core/spec.h"

namespace trimtab {

namespace config {
struct Dialect;
// Other tools' config formats. A file that none of them recognizes is read as trimtab's own.
using Dialects = std::span<const Dialect* const>;

// Any text, made fit to name a sweep and so its state folder.
std::string name_for_folder(std::string_view wish);
}  // namespace config

// What a config file may name or be written in. The front ends supply it, so the loader knows no algorithm, platform
// or other tool.
struct Schemas {
  std::span<const ComponentSchema> searchers;
  std::span<const ComponentSchema> schedulers;
  std::span<const ComponentSchema> executors;
  // Checks of what no schema can say, such as options that contradict each other. Each throws InputError, or is null.
  void (*try_searcher)(const Spec&) = nullptr;
  void (*try_scheduler)(const Spec&) = nullptr;
  config::Dialects dialects;
};

// A sweep that was read without errors, and where it came from.
struct LoadedSpec {
  Spec spec;
  std::string format;                 // "trimtab", or the name of the dialect
  std::string folder;                 // absolute: the file's folder, or the working directory
  std::string file;                   // absolute; empty for a sweep without a file
  std::vector<std::string> warnings;  // one line each, with its position
};

// Reads a config file that holds one sweep. `overrides` come from flags and look like limits.trials=20.
LoadedSpec load_spec(const std::string& path, const Schemas& schemas, const std::vector<std::string>& overrides = {});

// The name of a file's sweep. It needs only valid syntax, so results stay in reach while the file has mistakes.
std::string sweep_name(const std::string& path, config::Dialects dialects);

// A sweep given on the command line.
struct InlineSweep {
  std::vector<std::string> command;     // one word with spaces is a shell line; else the words are executed
  std::vector<std::string> parameters;  // lr=1e-5..1e-1:log, opt=adam,sgd, w=16..256:step=16, epochs=30
  std::vector<Objective> objectives;
  std::vector<std::string> overrides;
};

LoadedSpec load_inline(const InlineSweep& sweep, const Schemas& schemas);

// Applies the KEY=VALUE arguments of `trimtab set`, which may name only keys that the table marks as kSettable.
// `warnings` receives the warnings that are new with the change.
Spec apply_settings(const Spec& spec, const std::vector<std::string>& assignments, const Schemas& schemas,
                    std::vector<std::string>* warnings = nullptr);

// load_space and load_component check values from Python as they would check a file's.
Space load_space(const Value& space, const Value& rules = {});
// Reads `repeat`, `defaults`, `learn_from` and `limits` from a map of them, into a spec with its space and objectives.
void load_study_keys(const Value& keys, Spec& spec);
// `what` is "search", "scheduler" or "executor".
Component load_component(const Value& given, std::string_view what, std::span<const ComponentSchema> schemas,
                         const Space& space);

// Reads lr=0.1 and the like, typing each text by what its parameter takes. Space::complete checks the values.
// A space that `is_learnt` may have further parameters, so any name is taken.
Params parse_assignments(const Space& space, const std::vector<std::string>& assignments, bool is_learnt = false);

// A short, commented sweep that runs as it stands.
std::string starter_config();

}  // namespace trimtab
