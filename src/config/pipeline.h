#pragma once
// A pipeline as it is loaded, whichever dialect it was written in.
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/spec.h"

namespace trimtab {

// Something that an earlier step hands on: an output, a parameter of its best trial, or a metric.
struct Reference {
  enum class Kind : std::uint8_t { kOutput, kParam, kAllParams, kMetric, kValue };

  std::string step;
  Kind kind = Kind::kOutput;
  std::string name;    // of the output, parameter or metric
  std::string within;  // a path inside the output; empty for all of it

  // The reference as a config file writes it, such as "steps.tune.best.params.lr".
  [[nodiscard]] std::string text() const;
};

// Ties an input of a step, or an output of the pipeline, to a value that is known only once a step has ended.
struct Binding {
  std::string input;
  Reference source;
};

// One step of a pipeline: a sweep, or a command that runs once.
struct Step {
  // The spec has the step's name. Each reference in its command is an input, named by the reference's text.
  Spec spec;
  std::vector<Binding> bindings;
  bool names_code = false;  // the step has the key `code`; otherwise its code is the config's folder
  bool reuse = true;
  std::string fingerprint_command;  // a line for sh; empty for none

  // How the command line departs from the file.
  std::vector<std::string> written_paths;  // the paths of its inputs, before any --set
  std::vector<std::string> overrides;      // KEY=VALUE, for each key of `trimtab set` that a flag has changed

  [[nodiscard]] const std::string& name() const { return spec.name; }
  // The names of the steps that it takes something from, each once.
  [[nodiscard]] std::vector<std::string> needs() const;
};

// Steps that take each other's outputs.
struct Pipeline {
  std::string name;
  std::vector<Step> steps;        // each comes after the steps that it needs, and otherwise as written
  std::vector<Binding> outputs;   // names of the pipeline's own for some of its steps' outputs
  std::int64_t parallel = 8;      // steps that run at once
  bool stops_on_failure = false;  // a failed step ends the others too

  // Throws InputError, suggesting a name, when there is no such step.
  [[nodiscard]] std::size_t index_of(std::string_view step) const;
};

// A pipeline that was read without errors, and where it came from. The other members are as in LoadedSpec.
struct LoadedPipeline {
  Pipeline pipeline;
  std::string format;
  std::string folder;
  std::string file;
  std::vector<std::string> warnings;
};

}  // namespace trimtab
