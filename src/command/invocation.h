#pragma once
// Builds a trial's command line, environment and files from the spec and the trial's parameters.
#include <string>
#include <vector>

#include "core/ids.h"
#include "core/spec.h"

namespace trimtab {

// What placeholders stand for in one attempt of a trial.
struct TrialContext {
  AttemptKey key;
  const Params& params;
  std::string trial_dir;
  std::string folder;  // relative paths of inputs start here
};

// All that a host needs to start one attempt.
struct Invocation {
  std::vector<std::string> argv;
  std::vector<NamedText> env;    // the spec's, and the TRIMTAB_ARG_n that carry values into a shell
  std::vector<NamedText> files;  // for the trial's folder: the merged template, as config.yaml or config.json
  bool prefers_bash = false;     // the host that runs it passes `argv` through os::with_bash_if_present
};

// Fills in a loaded spec's placeholders. No value becomes part of a shell script, so none can be run as one.
// Throws InputError for parameters from before the space changed that no longer fit where they are used.
Invocation render_invocation(const Spec& spec, const TrialContext& trial);

// The command with its `env` but without `setup`, quoted for pasting into a shell. The text is not made printable.
std::string display_command(const Spec& spec, const TrialContext& trial);

}  // namespace trimtab
