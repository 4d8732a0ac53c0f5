#include "config/keys.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace trimtab::config {
namespace {

using enum Key::Kind;

Key counted(const char* name, double least, const char* help, unsigned flags = 0) {
  return {.name = name, .kind = kWhole, .help = help, .flags = flags, .least = least};
}

Key worded(const char* name, std::string_view words, const char* help, unsigned flags = 0) {
  return {.name = name, .kind = kText, .help = help, .flags = flags, .words = split(words, ' ')};
}

Key grouped(const char* name, const char* help, std::vector<Key> keys, unsigned flags = 0) {
  return {.name = name, .kind = kSection, .help = help, .flags = flags, .keys = std::move(keys)};
}

// clang-format off
Key limit_keys() {
  return grouped("limits", "How many trials, how many at once, and for how long", {
      counted("trials", 1, "Suggested and hand-added trials", Key::kLiftable | Key::kSweepOnly),
      counted("concurrency", 1, "Trials at once", Key::kLiftable | Key::kSweepOnly),
      {"time", kDuration, "The sweep's running time, over all its runs", Key::kLiftable | Key::kSweepOnly},
      {"drain", kFlag, "At that time running trials finish, and are not interrupted"},
      {"trial_time", kDuration, "For each attempt", Key::kLiftable},
      counted("retries", 0, "Further attempts for a trial that exits with an error or is killed"),
      {"grace", kDuration, "From SIGTERM to SIGKILL"},
      counted("failures", 1, "The run gives up after this many failed trials, if none has succeeded", Key::kSweepOnly),
      {"log_size", kSize, "For each attempt's log", 0, 1024}});
}

Key keys_of_sweep() {
  return grouped("sweep", "A sweep", {
      {"name", kText, "Names the state folder, .trimtab/NAME", Key::kTopOnly},
      {"command", kText, "What one trial runs: a shell line, or a list of a program and its arguments", Key::kSeveral},
      grouped("function", "A Python function to call in place of a command, as MODULE:FUNCTION", {
          {"name", kText, "MODULE:FUNCTION or FILE.py:FUNCTION", Key::kRequired},
          {"python", kText, "The interpreter; python3 by default"}}, Key::kOrText),
      grouped("objective", "What to tune for", {
          {"metric", kText, "A name that the trial reports", Key::kRequired},
          worded("goal", "minimize maximize", "Which way is better", Key::kRequired),
          worded("take", "last best mean", "Which of a trial's steps gives its value, or their mean"),
          worded("passes", "mean last", "Where a trial's steps start over, as with folds: which pass gives its value")},
          Key::kRequired | Key::kSeveral | Key::kSweepOnly),
      {"space", kSpecial, "The parameters", Key::kRequired},
      {"search", kSpecial, "A searcher: its name, or a map of its name and options", Key::kSweepOnly},
      {"scheduler", kSpecial, "Stops, pauses or clones trials: its name, or a map of its name and options", Key::kSweepOnly},
      {"seed", kWhole, "Makes the suggestions repeatable", Key::kSweepOnly},
      limit_keys(),
      grouped("resources", "What each worker of a trial needs", {
          {"gpus", kNumber, "Whole cards, or a fraction below 1 to share one", 0, 0},
          {"cpus", kNumber, "Also sets the trial's thread counts", 0, 0},
          {"memory", kSize, "Such as 16GB"},
          {"workers", kSpecial, "How many runs of the command make up a trial, or a parameter's placeholder", 0, 1, 4096}}),
      grouped("checkpoints", "Which checkpoints stay", {
          counted("keep", 1, "For each trial"),
          worded("by", "latest best", "Which of a trial's are kept"),
          counted("keep_trials", 0, "Only this many of the best finished trials keep theirs", Key::kLiftable)}),
      {"executor", kSpecial, "Where trials run", Key::kSeveral},
      {"env", kSpecial, "Variables for the trial"},
      worded("version", "1", "Of this format", Key::kTopOnly),
      {"start_with", kMap, "Parameter sets to try first", Key::kSeveral | Key::kSweepOnly},
      {"constraints", kText, "Bounds on metrics, such as latency_ms <= 20", Key::kSeveral | Key::kSweepOnly},
      grouped("metrics", "Further ways for a trial to report", {
          {"patterns", kSpecial, "For each metric, a regular expression with one group, applied to what the trial prints"},
          {"mlflow", kFlag, "Trials may report through MLflow's client"},
          {"nni", kFlag, "Trials may speak NNI's trial protocol"}}),
      {"template", kText, "The program's own YAML or JSON config, into which parameters are merged"},
      {"params_format", kText, "How ${{ params }} spells a parameter: argparse, hydra, or a pattern with {name} and {value}", Key::kSweepOnly},
      {"setup", kText, "Shell lines that run before the command", Key::kSeveral},
      {"strict_shell", kFlag, "Any failing line or part of a pipe fails the trial; if false, only the last counts"},
      {"inputs", kSpecial, "The data and values that the results depend on"},
      {"outputs", kText, "Names of folders that each trial fills", Key::kSeveral},
      {"code", kText, "A folder or a list of paths; trials see nothing else of the project", Key::kSeveral},
      {"shared", kText, "Paths in the project that all trials use in common; . runs them in place", Key::kSeveral},
      grouped("workdir", "The project, if it is not this file's folder", {
          {"path", kText, "The folder", Key::kRequired},
          {"shared", kFlag, "It is on every host already, and is not copied"}}, Key::kOrText | Key::kTopOnly),
      {"ignore_file", kText, "Counts in place of .gitignore when code is copied", Key::kTopOnly}});
}

Key keys_of_parameters() {
  const auto typed = [](const char* type, const char* help, std::vector<Key> keys) {
    keys.push_back(worded("type", type, help, Key::kRequired));
    keys.push_back({"when", kMap, "It is active only where these parameters have one of these values"});
    keys.push_back({"argument", kSpecial, "Its own spelling in ${{ params }}: an option's name, a pattern, or a map from values to words"});
    return grouped(type, help, std::move(keys));
  };
  const Key log{"log", kFlag, "Search it on a log scale; bounds are still values, not exponents"};
  const Key round{"round", kNumber, "Rounds a draw to a multiple of this", 0, 0};
  const auto low = [](Key::Kind kind) { return Key{"low", kind, "The smallest value", Key::kRequired}; };
  const auto high = [](Key::Kind kind) { return Key{"high", kind, "The largest value", Key::kRequired}; };
  const auto step = [](Key::Kind kind) { return Key{"step", kind, "The distance between its values", 0, 0}; };
  return grouped("parameter", "", {
      typed("float", "A number in a range", {low(kNumber), high(kNumber), log, step(kNumber), round}),
      typed("int", "A whole number in a range", {low(kWhole), high(kWhole), log, step(kWhole)}),
      typed("choice", "One of several values", {
          {"values", kList, "Of any type", Key::kRequired},
          {"nest", kSpecial, "The trial gets a map of the choice's name and the parameters that depend on it"},
          {"spread", kFlag, "The values are maps, whose entries the trial gets as parameters"}}),
      typed("normal", "A normal draw", {
          {"mean", kNumber, "The centre", Key::kRequired},
          {"sd", kNumber, "The standard deviation", Key::kRequired, 0},
          {"log", kFlag, "Gives e to the power of the draw"}, step(kNumber), round}),
      typed("constant", "A value meant as it stands", {{"value", kAny, "Of any type", Key::kRequired}})});
}

Key all_keys() {
  const Key sweep = keys_of_sweep();
  const auto of_sweep = [&sweep](std::string_view name) { return *std::ranges::find(sweep.keys, name, &Key::name); };
  const Key fingerprint{"fingerprint", kText, "A shell line, such as pip freeze, whose output counts as a part of the step"};
  Key step = grouped("step", "A command, or with a space a sweep", sweep.keys);
  std::erase_if(step.keys, [](const Key& key) { return key.is(Key::kTopOnly); });
  step.keys.insert(step.keys.end(), {{"reuse", kFlag, "Whether a stored result will do"}, fingerprint});
  return grouped("", "", {
      sweep, step, keys_of_parameters(),
      grouped("pipeline", "Steps that take each other's outputs", {
          of_sweep("name"), of_sweep("version"),
          {"steps", kSpecial, "By name", Key::kRequired},
          of_sweep("inputs"),
          {"outputs", kMap, "Names for some of the steps' outputs"},
          counted("parallel", 1, "Steps at once"),
          worded("on_failure", "continue stop", "What the steps do that do not need the one that failed"),
          of_sweep("env"), of_sweep("setup"), of_sweep("shared"), of_sweep("executor"), fingerprint}),
      grouped("input", "A file or folder whose content is hashed", {
          {"path", kText, "From this file's folder", Key::kRequired},
          {"shared", kFlag, "It is on every host already, and is not copied"}})});
}
// clang-format on

}  // namespace

std::vector<std::string> Key::key_names() const {
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const Key& key : keys) names.push_back(key.name);
  return names;
}

const Key& key_at(std::string_view path) {
  static const Key kAll = all_keys();
  const Key* key = &kAll;
  for (const std::string& name : split(path, '.')) {
    const auto found = std::ranges::find(key->keys, name, &Key::name);
    require(found != key->keys.end(), "a reader names only keys that are listed");
    key = &*found;
  }
  return *key;
}

}  // namespace trimtab::config
