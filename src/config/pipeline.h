#pragma once
// A pipeline, whichever dialect it was written in.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/spec.h"

namespace trimtab {

// Something that an earlier step hands on.
struct Reference {
  enum class Kind : std::uint8_t { kOutput, kParam, kAllParams, kMetric, kValue };

  std::string step;
  Kind kind = Kind::kOutput;
  std::string name;    // of the output, parameter or metric
  std::string within;  // a path inside the output; empty for all of it

  // "steps.tune.best.params.lr"
  [[nodiscard]] std::string text() const;
};

// One of the spec's inputs, whose value is not known until the earlier step has ended.
struct Binding {
  std::string input;
  Reference source;
};

struct Step {
  // Named after the step. A reference in the command is an input too, with the reference's text for a name.
  Spec spec;
  std::vector<Binding> bindings;
  bool names_code = false;  // else its code is the config's folder; named code may be no file at all
  bool reuse = true;
  std::string fingerprint_command;  // a line for sh; empty for none

  // How the command line departs from the file.
  std::vector<std::string> written_paths;  // of its inputs, before any --set
  std::vector<std::string> overrides;      // KEY=VALUE, for each key of `trimtab set` that a flag has changed

  [[nodiscard]] const std::string& name() const { return spec.name; }
  // The names of the steps that it takes something from, each once.
  [[nodiscard]] std::vector<std::string> needs() const;
};

struct Pipeline {
  std::string name;
  std::vector<Step> steps;        // each after all that it needs, and otherwise as written
  std::vector<Binding> outputs;   // names of the pipeline's own for some of its steps' outputs
  std::int64_t parallel = 8;      // steps that run at once
  bool stops_on_failure = false;  // a failed step ends the others too

  // Throws InputError, suggesting a name, when there is no such step.
  [[nodiscard]] std::size_t index_of(std::string_view step) const;
};

struct LoadedPipeline {
  Pipeline pipeline;
  std::string format;
  std::string folder;  // these two are absolute
  std::string file;
  std::vector<std::string> warnings;
};

}  // namespace trimtab
