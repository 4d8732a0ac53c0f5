#pragma once
// The steps that rewrite a Ludwig config. Each is defined in the file that its comment names.
#include <cstdint>
#include <string>
#include <vector>

#include "dialects/ludwig/options.h"
#include "dialects/native_nodes.h"

namespace trimtab::dialects::ludwig {

// The sweep that a Ludwig config is becoming.
struct Sweep {
  Diagnostics& diagnostics;
  std::string folder;  // the config file's
  Node config;         // the model's config, without `hyperopt`
  Node native;         // the document in trimtab's format
  Node options;        // the fields of Job in python/trimtab/ludwig/_config.py
  bool has_optuna_executor = false;
  std::vector<std::string> grid;  // the parameters whose space is grid_search
  std::int64_t trials = 1;

  // The map under this key of the native document, which is made if it is missing.
  Node& section(std::string_view key) {
    Node* found = native.find(key);
    return found != nullptr ? *found : native.set(key, empty_map(native.at));
  }
};

// The arguments of `ludwig hyperopt` that name data, and the other arguments that --set takes.
inline constexpr std::string_view kDataArguments = "dataset training_set validation_set test_set";
inline constexpr std::string_view kOtherArguments = "data_format random_seed output_directory experiment_name";
// The top-level keys of a model's config.
inline constexpr std::string_view kSections =
    "model_type input_features output_features combiner trainer preprocessing defaults backend ludwig_version preset "
    "base_model prompt generation adapter quantization model_parameters trust_remote_code";

// overrides.cpp: applies an assignment of --set to the config. False for one that names a key of trimtab's own format.
bool apply_own_override(Node& root, const std::string& assignment, Diagnostics& diagnostics);
// overrides.cpp: the feature whose name the dotted path begins with, or null. Inputs come first.
Node* feature_of(Node& config, const std::string& path);

// old_spellings.cpp: moves and renames keys as Ludwig's upgrade does, and reads `yes` and `1_000` as PyYAML does.
void upgrade(Node& root);
// old_spellings.cpp: a path or a key of --set, with `trainer` for `training`.
std::string upgraded_path(const std::string& path);

// space.cpp: adds the parameter, which `space` describes as Ludwig does, to the native space.
void add_parameter(const Node& space, Sweep& sweep);

// searchers.cpp: sets `search`, `seed` and `trials`. Returns the section with its defaults.
Value translate_searcher(const Node* search_alg, Options& executor, std::int64_t samples, Sweep& sweep);

// schedulers.cpp: sets `scheduler`, and what a scheduler changes in the config. Returns the section with its defaults.
Value translate_scheduler(Options& executor, Sweep& sweep);

// replay.cpp: makes the sweep one trial that follows the policy which Ray's population training has logged.
void translate_replay(Options& scheduler, Sweep& sweep);

}  // namespace trimtab::dialects::ludwig
