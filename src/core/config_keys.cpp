#include "core/config_keys.h"

#include <algorithm>

#include "core/error.h"
#include "core/stored_spec.h"

namespace trimtab {
namespace {

using enum ConfigKey::Kind;
using enum ConfigKey::Flag;

// Ties a key to the member of Spec that `Path` leads to. The member's initial value is the key's default.
template <auto... Path>
ConfigKey member(ConfigKey key) {
  key.get = [](const Spec& spec) { return stored_spec::write((spec.*....*Path)); };
  key.set = [](Spec& spec, const Value& stored) { stored_spec::read(stored, (spec.*....*Path)); };
  return key;
}

ConfigKey worded(const char* name, std::string_view words, const char* help, unsigned flags = 0) {
  return {.name = name, .kind = kText, .help = help, .flags = flags, .words = split(words, ' ')};
}

ConfigKey section(const char* name, const char* help, std::vector<ConfigKey> keys, unsigned flags = 0,
                  const char* example = "{name: value}") {
  return {.name = name, .kind = kSection, .help = help, .flags = flags, .keys = std::move(keys), .example = example};
}

ConfigKey template_key(ConfigKey key) {
  key.get = [](const Spec& spec) {
    return Value::map(
        {{"path", spec.template_path}, {"document", spec.template_document}, {"text", spec.template_text}});
  };
  key.set = [](Spec& spec, const Value& stored) {
    spec.template_path = stored["path"].string_or_empty();
    spec.template_document = stored["document"];
    spec.template_text = stored["text"].string_or_empty();
  };
  return key;
}

ConfigKey checkpoint_order_key(ConfigKey key) {
  key.get = [](const Spec& spec) { return Value(spec.checkpoints.by_objective ? "best" : "latest"); };
  key.set = [](Spec& spec, const Value& stored) { spec.checkpoints.by_objective = stored == "best"; };
  return key;
}

// The rules are a part of the space, so this key comes after `space`.
ConfigKey rules_key(ConfigKey key) {
  key.get = [](const Spec& spec) { return Value::list_of(spec.space.rules()); };
  key.set = [](Spec& spec, const Value& stored) { spec.space = Space(spec.space.parameters(), stored.strings()); };
  return key;
}

// Appends a flag for each protocol.
std::vector<ConfigKey> with_protocol_keys(std::vector<ConfigKey> keys) {
  for (const Protocol& protocol : all_protocols()) {
    const std::string name(protocol.name);
    ConfigKey& key = keys.emplace_back(ConfigKey{name, kFlag, std::string(protocol.help)});
    if (protocol.traits.in_fingerprint) key.flags = kAffectsResults;
    key.get = [name](const Spec& spec) { return Value(spec.protocols.has(name)); };
    key.set = [name](Spec& spec, const Value& stored) {
      std::erase(spec.protocols.names, name);
      if (stored.is_true()) spec.protocols.names.push_back(name);
    };
  }
  return keys;
}

void fill_paths(ConfigKey& parent) {
  for (ConfigKey& key : parent.keys) {
    key.path = parent.path.empty() ? key.name : parent.path + "." + key.name;
    fill_paths(key);
  }
}

// A row is {name, kind, help, flags, least, most}. The order is that of the JSON Schema and of `trimtab convert`.
// clang-format off
ConfigKey keys_of_sweep() {
  return section("sweep", "A sweep", {
      member<&Spec::name>({"name", kText, "Names the state folder, .trimtab/NAME", kOwnReader | kTopOnly}),
      member<&Spec::command>({"command", kText, "What one trial runs: a shell line, or a list of a program and its arguments", kOwnReader | kSeveral | kAffectsResults}),
      section("function", "A Python function to call in place of a command, as MODULE:FUNCTION", {
          {"name", kText, "MODULE:FUNCTION or FILE.py:FUNCTION", kRequired},
          {"python", kText, "The interpreter; python3 by default"},
      }, kOwnReader | kOrText | kAffectsResults),
      member<&Spec::objectives>(section("objective", "What to tune for", {
          {"metric", kText, "A name that the trial reports", kRequired},
          worded("goal", "minimize maximize", "Which way is better", kRequired),
          worded("take", "last best mean", "Which of a trial's steps gives its value, or their mean"),
          worded("passes", "mean last", "Where a trial's steps start over, as with folds: which pass gives its value"),
      }, kOwnReader | kRequired | kSeveral | kSweepOnly | kAffectsResults)),
      member<&Spec::space>({"space", kSpecial, "The parameters; without them, a function asks for its values"}),
      member<&Spec::search>({"search", kSpecial, "A searcher: its name, or a map of its name and options", kSweepOnly | kSettable}),
      member<&Spec::scheduler>({"scheduler", kSpecial, "Stops, pauses or clones trials: its name, or a map of its name and options", kSweepOnly | kSettable}),
      member<&Spec::seed>({"seed", kWhole, "Makes the suggestions repeatable", kSweepOnly}),
      section("limits", "How many trials, how many at once, and for how long", {
          member<&Spec::limits, &Limits::trials>({"trials", kWhole, "Suggested and hand-added trials", kLiftable | kSweepOnly, 1}),
          member<&Spec::limits, &Limits::runs>({"runs", kWhole, "The runs of all trials together", kLiftable | kSweepOnly, 1}),
          member<&Spec::limits, &Limits::target>({"target", kNumber, "No trial starts once the best value is this good", kLiftable | kSweepOnly}),
          member<&Spec::limits, &Limits::patience>({"patience", kWhole, "No trial starts after this many without a real gain", kLiftable | kSweepOnly, 1}),
          member<&Spec::limits, &Limits::concurrency>({"concurrency", kWhole, "Trials at once", kLiftable | kSweepOnly, 1}),
          member<&Spec::limits, &Limits::time>({"time", kDuration, "The sweep's running time, over all its runs", kLiftable | kSweepOnly}),
          member<&Spec::limits, &Limits::drain>({"drain", kFlag, "At that time running trials finish, and are not interrupted"}),
          member<&Spec::limits, &Limits::time_out>({"time_out", kFlag, "At that time unfinished trials time out, and compete with the values that they have"}),
          member<&Spec::limits, &Limits::trial_time>({"trial_time", kDuration, "For each attempt", kLiftable}),
          member<&Spec::limits, &Limits::retries>({"retries", kWhole, "Further attempts for a trial that exits with an error or is killed", 0, 0}),
          member<&Spec::limits, &Limits::grace>({"grace", kDuration, "From SIGTERM to SIGKILL"}),
          member<&Spec::limits, &Limits::failures>({"failures", kWhole, "The run gives up after this many failed trials, if none has succeeded", kSweepOnly, 1}),
          member<&Spec::limits, &Limits::log_bytes>({"log_size", kSize, "For each attempt's log", 0, 1024}),
      }, kSettable, "{trials: 100, concurrency: 4, time: 2h}"),
      section("resources", "What each worker of a trial needs", {
          member<&Spec::resources, &Resources::gpus>({"gpus", kNumber, "Whole cards, or a fraction below 1 to share one", 0, 0}),
          member<&Spec::resources, &Resources::cpus>({"cpus", kNumber, "Also sets the trial's thread counts", 0, 0}),
          member<&Spec::resources, &Resources::memory_bytes>({"memory", kSize, "Such as 16GB"}),
          member<&Spec::workers>({"workers", kSpecial, "How many runs of the command make up a trial, or a parameter's placeholder", kAffectsResults, 1, 4096}),
      }, kSettable, "{gpus: 1, cpus: 4, memory: 16GB}"),
      section("checkpoints", "Which checkpoints stay", {
          member<&Spec::checkpoints, &CheckpointPolicy::keep>({"keep", kWhole, "For each trial", 0, 1}),
          checkpoint_order_key(worded("by", "latest best", "Which of a trial's are kept")),
          member<&Spec::checkpoints, &CheckpointPolicy::keep_trials>({"keep_trials", kWhole, "Only this many of the best finished trials keep theirs", kLiftable, 0}),
      }, kSettable, "{keep: 2, by: best}"),
      member<&Spec::executors>({"executor", kSpecial, "Where trials run", kSeveral}),
      member<&Spec::env>({"env", kSpecial, "Variables for the trial", kAffectsResults}),
      worded("version", "1", "Of this format", kOwnReader | kTopOnly),
      member<&Spec::start_with>({"start_with", kMap, "Parameter sets to try first", kOwnReader | kSeveral | kSweepOnly}),
      member<&Spec::defaults>({"defaults", kMap, "What would run without tuning: the baseline, which runs first", kOwnReader | kSweepOnly}),
      member<&Spec::learn_from>({"learn_from", kSpecial, "Earlier experiments or files of trials, which guide the search", kSeveral | kSweepOnly}),
      member<&Spec::repeat>({"repeat", kMap, "Gives each trial several runs, as {NAME: COUNT}, {NAME: [VALUES]} or {NAME: auto}", kOwnReader | kSweepOnly}),
      rules_key({"rules", kText, "What each trial's parameters must meet, such as batch * length <= 65536", kOwnReader | kSeveral | kSweepOnly}),
      member<&Spec::constraints>({"constraints", kText, "Bounds on metrics, such as latency_ms <= 20", kOwnReader | kSeveral | kSweepOnly}),
      section("metrics", "Further ways for a trial to report", with_protocol_keys({
          member<&Spec::metric_patterns>({"patterns", kSpecial, "For each metric, a regular expression with one group, applied to what the trial prints", kAffectsResults}),
      }), 0, R"({patterns: {loss: 'loss=(\S+)'}})"),
      template_key({"template", kText, "The program's own YAML or JSON config, into which parameters are merged", kOwnReader | kAffectsResults}),
      member<&Spec::params_format>({"params_format", kText, "How ${{ params }} spells a parameter: argparse, hydra, or a pattern with {name} and {value}", kOwnReader | kSweepOnly | kAffectsResults}),
      member<&Spec::setup>({"setup", kText, "Shell lines that run before the command", kOwnReader | kSeveral | kAffectsResults}),
      member<&Spec::strict_shell>({"strict_shell", kFlag, "Any failing line or part of a pipe fails the trial; if false, only the last counts"}),
      member<&Spec::inputs>({"inputs", kSpecial, "The data and values that the results depend on", kAffectsResults | kNamesFiles}),
      member<&Spec::outputs>({"outputs", kText, "Names of folders that each trial fills", kOwnReader | kSeveral}),
      member<&Spec::code>({"code", kText, "A folder or a list of paths; trials see nothing else of the project", kOwnReader | kSeveral | kAffectsResults | kNamesFiles}),
      member<&Spec::shared>({"shared", kText, "Paths in the project that all trials use in common; . runs them in place", kOwnReader | kSeveral}),
      section("workdir", "The project, if it is not this file's folder", {
          member<&Spec::workdir>({"path", kText, "The folder", kRequired}),
          member<&Spec::workdir_shared>({"shared", kFlag, "It is on every host already, and is not copied"}),
      }, kOwnReader | kOrText | kTopOnly),
      member<&Spec::ignore_file>({"ignore_file", kText, "Counts in place of .gitignore when code is copied", kTopOnly}),
      section("results_file", "The results in another tool's form, written at the end of each run", {
          member<&Spec::results_file, &ResultsFile::format>(worded("format", results_formats(), "Whose form it has")),
          member<&Spec::results_file, &ResultsFile::path>({"path", kText, "From this file's folder"}),
          member<&Spec::results_file, &ResultsFile::header>({"header", kMap, "Further entries for the file's top level"}),
      }, kTopOnly, "{format: NAME, path: results.json}"),
  });
}

ConfigKey keys_of_parameters() {
  const auto typed = [](const char* type, const char* help, std::vector<ConfigKey> keys) {
    keys.push_back(worded("type", type, help, kRequired));
    keys.push_back({"when", kSpecial, "It is active only where this expression is true, or these parameters have one of these values"});
    keys.push_back({"argument", kSpecial, "Its own spelling in ${{ params }}: an option's name, a pattern, or a map from values to words"});
    if (std::string_view(type) != "shares") keys.push_back({"within", kText, "The keys of the nested maps in which the trial finds it; its name begins with them", kSeveral});
    return section(type, help, std::move(keys));
  };
  const ConfigKey log{"log", kFlag, "Search it on a log scale; bounds are still values, not exponents"};
  const ConfigKey round{"round", kNumber, "Rounds a draw to a multiple of this", 0, 0};
  const ConfigKey multiple{"multiple_of", kNumber, "Rounds a draw to a multiple of this, even past a bound; a whole one gives integers", 0, 0};
  const auto low = [](ConfigKey::Kind kind) { return ConfigKey{"low", kind, "The smallest value", kRequired}; };
  const auto high = [](ConfigKey::Kind kind) { return ConfigKey{"high", kind, "The largest value", kRequired}; };
  const auto step = [](ConfigKey::Kind kind) { return ConfigKey{"step", kind, "The distance between its values", 0, 0}; };
  return section("parameter", "", {
      typed("float", "A number in a range", {low(kNumber), high(kNumber), log, step(kNumber), round, multiple,
          {"beta", kList, "The two shapes of a beta distribution over the range", 0, 0}}),
      typed("int", "A whole number in a range", {low(kWhole), high(kWhole), log, step(kWhole)}),
      typed("choice", "One of several values", {
          {"values", kList, "Of any type", kRequired},
          {"weights", kList, "How likely each value is in a random draw", 0, 0},
          {"nest", kSpecial, "The trial gets a map of the choice's name and the parameters that depend on it"},
          {"spread", kFlag, "The values are maps, whose entries the trial gets as parameters"}}),
      typed("normal", "A normal draw", {
          {"mean", kNumber, "The centre", kRequired},
          {"sd", kNumber, "The standard deviation", kRequired, 0},
          {"log", kFlag, "Gives e to the power of the draw"}, step(kNumber), round, multiple}),
      typed("shares", "A map of numbers that sum to 1", {{"names", kList, "The map's keys", kRequired}}),
      typed("constant", "A value meant as it stands", {{"value", kAny, "Of any type", kRequired}})});
}

ConfigKey all_keys() {
  ConfigKey sweep = keys_of_sweep();
  fill_paths(sweep);
  const auto of_sweep = [&sweep](std::string_view name) { return *std::ranges::find(sweep.keys, name, &ConfigKey::name); };
  const ConfigKey fingerprint{"fingerprint", kText, "A shell line, such as pip freeze, whose output counts as a part of the step"};
  ConfigKey step = section("step", "A command, or with a space a sweep", sweep.keys);
  std::erase_if(step.keys, [](const ConfigKey& key) { return key.is(kTopOnly); });
  step.keys.insert(step.keys.end(), {{"reuse", kFlag, "Whether a stored result will do"}, fingerprint});
  return section("", "", {
      sweep, step, keys_of_parameters(),
      section("pipeline", "Steps that take each other's outputs", {
          of_sweep("name"), of_sweep("version"),
          {"steps", kSpecial, "By name", kRequired},
          of_sweep("inputs"),
          {"outputs", kMap, "Names for some of the steps' outputs"},
          {"parallel", kWhole, "Steps at once", 0, 1},
          worded("on_failure", "continue stop", "What the steps do that do not need the one that failed"),
          of_sweep("env"), of_sweep("setup"), of_sweep("shared"), of_sweep("executor"), fingerprint}),
      section("source", "An earlier sweep to learn from", {
          {"path", kText, "An experiment's name, config or folder, a file of trials, or earlier", kRequired},
          {"metric", kText, "The metric to learn from, where that is not clear"},
          worded("goal", "minimize maximize", "Which way that metric is better"),
          {"study", kText, "Chooses among the studies of a database"}}),
      section("input", "A file or folder whose content is hashed", {
          {"path", kText, "From this file's folder", kRequired},
          {"shared", kFlag, "It is on every host already, and is not copied"}})});
}
// clang-format on

void collect_flagged(const ConfigKey& parent, ConfigKey::Flag flag, std::vector<const ConfigKey*>& flagged) {
  for (const ConfigKey& key : parent.keys) {
    if (key.is(flag)) flagged.push_back(&key);
    collect_flagged(key, flag, flagged);
  }
}

}  // namespace

std::vector<std::string> ConfigKey::key_names() const {
  std::vector<std::string> names;
  std::ranges::transform(keys, std::back_inserter(names), &ConfigKey::name);
  return names;
}

const ConfigKey& config_key(std::string_view path) {
  static const ConfigKey kAll = all_keys();
  const ConfigKey* key = &kAll;
  for (const std::string& name : split(path, '.')) {
    const auto found = std::ranges::find(key->keys, name, &ConfigKey::name);
    require(found != key->keys.end(), "a reader names only keys that are in the table");
    key = &*found;
  }
  return *key;
}

std::vector<const ConfigKey*> sweep_keys_with(ConfigKey::Flag flag) {
  std::vector<const ConfigKey*> flagged;
  collect_flagged(config_key("sweep"), flag, flagged);
  return flagged;
}

}  // namespace trimtab
