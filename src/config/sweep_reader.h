#pragma once
// Reads a sweep in trimtab's own format. A spec is complete only if no error was reported. Paths start at `folder`.
#include <string>

#include "config/load.h"
#include "config/section.h"
#include "config/space_reader.h"
#include "core/config_keys.h"

namespace trimtab::config {

// The document's `name`, or else `fallback`, made fit to name a folder.
std::string read_name(const Node& root, const std::string& fallback, Diagnostics& diagnostics);

// Checks the key `version`. False for a later version of the format, whose other keys cannot be judged.
bool check_version(const Node* version, Diagnostics& diagnostics);

// Reads all of a sweep but its name, from a file's top level or from a pipeline's step. `top` is a section of `node`.
Spec read_sweep(const Node& node, const Section& top, const std::string& folder, const Schemas& schemas,
                Diagnostics& diagnostics);

// Reads a whole document that holds one sweep.
Spec read_sweep_file(const Node& root, const std::string& folder, const std::string& fallback_name,
                     const Schemas& schemas, Diagnostics& diagnostics);

// The rest are the readers of a sweep's parts. Each fills in its members of `spec`, and reports what is wrong. `top` is
// the sweep's top-level map.

// ordinary_keys.cpp: reads every key that the table describes in full, from among the keys that `trimtab set` may
// change or else from among the others. A key that is absent or wrong gets its default.
void read_ordinary_keys(const Section& top, bool settable, Spec& spec, Diagnostics& diagnostics);

// The value of one such key in its stored form. Null after an error.
Value read_ordinary_value(const Node& node, const ConfigKey& key, Diagnostics& diagnostics);

// program_reader.cpp: reads what a trial runs and is given, which is all but the space, the results and the settings.
void read_program(const Section& top, const std::string& folder, const SpaceReading& space, Spec& spec,
                  Diagnostics& diagnostics);

// project_reader.cpp: reads `code`, `workdir` and `shared`, which say what files a trial sees.
void read_project(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics);

// function_reader.cpp: reads `function` as the command `python3 -m trimtab.call MODULE:FUNCTION`. The spec must have
// its `setup`, `env`, `code` and `workdir` already.
void read_function(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics);

// template_reader.cpp: loads the file that `template` names, and checks that each parameter has a place in it.
void read_template(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics);

// params_format_reader.cpp: reads how ${{ params }} is spelled, for the sweep and for one otherwise valid parameter.
bool is_params_format(std::string_view text);
void read_params_format(const Node* node, Spec& spec, Diagnostics& diagnostics);
void read_own_argument(const Node* node, Parameter& parameter, Diagnostics& diagnostics);
// Reports each parameter with a value that ${{ params }} cannot bring to the program unchanged.
void check_arguments(const Node& space_node, const Spec& spec, const std::string& format, Diagnostics& diagnostics);

// results_reader.cpp: reads how trials are judged, which is `objective` and `constraints`, and then `metrics.patterns`.
void read_objectives(const Section& top, Spec& spec, Diagnostics& diagnostics);
void read_metric_patterns(const Section& top, Spec& spec, Diagnostics& diagnostics);

// repeat_reader.cpp: reads `repeat` and `defaults`. `with_repeat` gives the parameters that a run gets, and
// `check_repeat` reports the limits that do not fit the rest of the spec.
void read_repeat(const Node* node, const SpaceReading& space, Spec& spec, Diagnostics& diagnostics);
SpaceReading with_repeat(SpaceReading space, const Repeat& repeat);
void read_learn_from(const Node* node, Spec& spec, Diagnostics& diagnostics);
void read_defaults(const Node* node, const SpaceReading& space, Spec& spec, Diagnostics& diagnostics);
void check_repeat(const Section& top, const Spec& spec, Diagnostics& diagnostics);

// settings_reader.cpp: reads `executor` and the settings, which are the keys that `trimtab set` may change.
void read_settings(const Section& top, const Schemas& schemas, const SpaceReading& space, Spec& spec,
                   Diagnostics& diagnostics);

// lookalikes.cpp: warns of a parameter's values that are text but look like something else, such as 0,001, and of a
// web page's spaces, dashes and quotes in a command, which a shell takes for letters.
void warn_of_lookalike_values(const Node& parameter, Diagnostics& diagnostics);
void warn_of_typography(const Node& command, Diagnostics& diagnostics);

// settings_warnings.cpp: warns of keys that other keys leave without effect. `root` gives the warnings their positions.
void warn_of_ineffective_settings(const Node& root, const Spec& spec, const Schemas& schemas, Diagnostics& diagnostics);

}  // namespace trimtab::config
