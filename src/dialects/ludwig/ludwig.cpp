#include "dialects/ludwig/ludwig.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/section.h"
#include "core/json.h"
#include "dialects/ludwig/sweep.h"
#include "os/file.h"

namespace trimtab::dialects::ludwig {
namespace {

constexpr std::string_view kMinimized =
    "loss root_mean_squared_error root_mean_squared_percentage_error binary_weighted_cross_entropy "
    "softmax_cross_entropy sequence_softmax_cross_entropy next_token_softmax_cross_entropy sigmoid_cross_entropy "
    "perplexity next_token_perplexity mean_absolute_error mean_squared_error mean_absolute_percentage_error "
    "mean_absolute_scaled_error symmetric_mean_absolute_percentage_error huber corn word_error_rate char_error_rate";
constexpr std::string_view kMaximized =
    "accuracy accuracy_micro roc_auc precision recall specificity r2 token_accuracy sequence_accuracy hits_at_k "
    "jaccard anomaly_auroc f1_max bleu rouge";

constexpr std::string_view kSectionDefaults = R"({"goal": "minimize", "metric": "loss", "output_feature": "combined",
    "split": "validation", "eval_split": "validation"})";
constexpr std::string_view kRayDefaults = R"({"type": "ray", "time_budget_s": 3600, "max_concurrent_trials": "auto",
    "cpu_resources_per_trial": 1, "gpu_resources_per_trial": 0, "trial_driver_resources": {"CPU": 1, "GPU": 0},
    "kubernetes_namespace": null})";
constexpr std::string_view kOptunaDefaults = R"({"type": "optuna", "max_concurrent_trials": 1, "sampler": "auto"})";
constexpr std::int64_t kDefaultSamples = 10;
constexpr std::int64_t kDefaultSeed = 42;

// Linux allows a variable 128 KiB.
constexpr std::size_t kMostBytesOfInput = 60'000;

bool check_features(const Node& root, Diagnostics& diagnostics) {
  const std::size_t errors = diagnostics.error_count();
  for (const char* key : {"input_features", "output_features"}) {
    const Node* features = given(&root, key);
    if (features == nullptr || !features->is_list() || features->children.empty()) {
      diagnostics.error(features != nullptr ? features->at : root.at,
                        fmt::format("a Ludwig config needs a list of '{}'", key),
                        "write it like [{name: age, type: number}]");
      continue;
    }
    for (const Node& feature : features->children) {
      if (given(&feature, "name") == nullptr || given(&feature, "type") == nullptr)
        refuse(feature, "a map with 'name' and 'type'", "write it like {name: age, type: number}", diagnostics);
    }
  }
  expect_map(given(&root, "trainer"), "{epochs: 10}", diagnostics);
  return diagnostics.error_count() == errors;
}

// The model's config. Trials always train with Ludwig's local backend.
Node model_config(const Node& root, Diagnostics& diagnostics) {
  Node config = empty_map(root.at);
  for (const Node& section : root.children) {
    if (section.key == "hyperopt" || is_listed(section.key, kDataArguments) || is_listed(section.key, kOtherArguments))
      continue;
    if (section.key != "backend") {
      config.children.push_back(section);
    } else if (const Value backend = section.value();
               !backend.is_null() && backend != "local" && backend["type"] != "local") {
      diagnostics.warn(section.key_at, "'backend' has no effect, since each trial uses Ludwig's local backend",
                       "to spread trials over machines, choose an executor, as in --set executor=slurm");
    }
    if (!is_listed(section.key, kSections)) {
      diagnostics.warn(section.key_at, fmt::format("Ludwig ignores the unknown section '{}'", shortened(section.key)),
                       suggest_name(section.key, split(kSections, ' '), "its sections are"));
    }
  }
  return config;
}

void check_feature_and_metric(const Node& feature, const Node& metric, Sweep& sweep) {
  std::vector<std::string> features = {"combined"};
  for (const Node& one : sweep.config.find("output_features")->children) features.push_back(one.find("name")->spelling);
  check_declared(feature.spelling, features, "output feature", "the config", feature.at, sweep.diagnostics);
  const std::vector<std::string> metrics = split(fmt::format("{} {}", kMinimized, kMaximized), ' ');
  if (check_declared(metric.spelling, metrics, "metric", "Ludwig", metric.at, sweep.diagnostics) &&
      feature.spelling == "combined" && metric.spelling != "loss") {
    refuse(metric, "loss while 'output_feature' is combined",
           fmt::format("name the feature that has this metric, as in output_feature: {}", shortened(features[1])),
           sweep.diagnostics);
  }
}

// Returns the keys as they are meant.
Value translate_objective(Options& section, Sweep& sweep) {
  const auto take = [&section](const char* key, const char* fallback) {
    const Node* written = section.take_written(key);
    return written != nullptr ? *written : text_node(fallback, section.at());
  };
  Node feature = take("output_feature", "combined");
  Node metric = take("metric", "loss");
  const Node goal = take("goal", "minimize");
  const Node split_node = take("split", "validation");
  // Ludwig's examples for its Optuna executor write validation.FEATURE.METRIC.
  if (const auto parts = split(metric.spelling, '.'); parts.size() == 3 && parts[0] == "validation") {
    feature = text_node(parts[1], metric.at);
    metric = text_node(parts[2], metric.at);
  }
  const std::size_t errors = sweep.diagnostics.error_count();
  if (read_text(&feature, sweep.diagnostics) && read_text(&metric, sweep.diagnostics))
    check_feature_and_metric(feature, metric, sweep);
  const auto direction = config::read_word(&goal, {"minimize", "maximize"}, sweep.diagnostics);
  const auto part = config::read_word(&split_node, {"train", "training", "validation", "test"}, sweep.diagnostics);
  if (sweep.diagnostics.error_count() > errors) return {};
  // A trial reports the metric's best value so far, which under the opposite goal only gets worse.
  const bool is_natural = (direction == "maximize") == is_listed(metric.spelling, kMaximized);
  if (!is_natural) {
    sweep.diagnostics.warn(metric.at,
                           fmt::format("the goal is to {} {}, so the worst model wins", goal.spelling, metric.spelling),
                           fmt::format("write goal: {}", direction == "maximize" ? "minimize" : "maximize"));
  }
  if (part != "validation") {
    sweep.diagnostics.warn(split_node.at, "as in Ludwig, trials are still ranked on the validation split",
                           "'split' only chooses the data for 'eval_stats'");
  }
  sweep.options.set("output_feature", text_node(feature.spelling, feature.at));
  sweep.options.set("metric", metric);
  sweep.options.set("split", text_node(part == "train" ? "training" : split_node.spelling, split_node.at));
  sweep.native.set(
      "objective",
      derived_node(
          Value::map({{"metric", "metric_score"}, {"goal", goal.spelling}, {"take", is_natural ? "best" : "last"}}),
          goal));
  return Value::map({{"output_feature", feature.spelling},
                     {"metric", metric.spelling},
                     {"goal", goal.spelling},
                     {"split", split_node.spelling}});
}

void translate_limits(Options& executor, Sweep& sweep) {
  Node& limits = sweep.section("limits");
  limits.set("trials", derived_node(1, limits));
  if (const Node most = executor.take("max_concurrent_trials"); !most.is_null() && most.spelling != "auto")
    limits.set("concurrency", derived_node(read_integer(&most, sweep.diagnostics, 1).value_or(1), most));
  if (const Node budget = executor.take("time_budget_s"); !budget.is_null()) {
    limits.set("time", budget);
    limits.set("time_out", derived_node(true, budget));
  }
  limits.set("retries", derived_node(1, limits));
  if (const Node cpus = executor.take("cpu_resources_per_trial"); !cpus.is_null() || !sweep.has_optuna_executor)
    sweep.section("resources").set("cpus", cpus.is_null() ? derived_node(1, cpus) : cpus);
  if (const Node gpus = executor.take("gpu_resources_per_trial"); !gpus.is_null() && gpus.scalar != 0)
    sweep.section("resources").set("gpus", gpus);
}

// Returns the section with its defaults, as the statistics file gives it.
Value translate_hyperopt(const Node& hyperopt, Sweep& sweep) {
  Diagnostics& diagnostics = sweep.diagnostics;
  Options section(&hyperopt, hyperopt.at, kSectionDefaults, diagnostics);
  Value filled = section.filled();
  const Value objective = translate_objective(section, sweep);
  for (const auto& [key, value] : objective.members()) filled.set(key, value);
  const Node* written = section.take_written("executor");
  expect_map(written, "{num_samples: 10}", diagnostics);
  sweep.has_optuna_executor = written != nullptr && written->value()["type"] == "optuna";
  Options executor(written, section.at(), sweep.has_optuna_executor ? kOptunaDefaults : kRayDefaults, diagnostics);

  const Node* parameters = section.take_written("parameters");
  if (parameters == nullptr || !parameters->is_map() || parameters->children.empty()) {
    diagnostics.error(parameters != nullptr ? parameters->at : section.at(), "'hyperopt' needs a map of 'parameters'",
                      "write it like {trainer.learning_rate: {space: loguniform, lower: 0.0001, upper: 0.1}}");
    return {};
  }
  sweep.section("space");
  for (const Node& parameter : parameters->children) add_parameter(parameter, sweep);
  translate_limits(executor, sweep);
  const std::int64_t samples = read_integer(executor.take_written("num_samples"), diagnostics, 1)
                                   .value_or(sweep.grid.empty() ? kDefaultSamples : 1);
  filled.set("search_alg", translate_searcher(section.take_written("search_alg"), executor, samples, sweep));
  Value& filled_executor = filled.set("executor", executor.filled());
  filled_executor.set("num_samples", samples);
  filled_executor.set("scheduler", translate_scheduler(executor, sweep));
  Node& limits = sweep.section("limits");
  limits.set("trials", derived_node(sweep.trials, limits));
  if (const Node* most = limits.find("concurrency"); most != nullptr && most->scalar.as_int() > sweep.trials)
    limits.set("concurrency", derived_node(sweep.trials, *most));
  executor.warn_of_rest();
  section.warn_of_rest();
  return filled;
}

// A trial finds the input `name` in the variable LUDWIG_NAME.
void add_input(const std::string& name, const char* kind, const Node& value, Sweep& sweep) {
  std::string variable = "LUDWIG_" + name;
  std::ranges::transform(variable, variable.begin(), [](unsigned char byte) { return std::toupper(byte); });
  sweep.section("inputs").set(name, empty_map(value.at)).set(kind, value);
  sweep.section("env").set(variable, text_node("${{ inputs." + name + " }}", value.at));
}

void add_data(const Node& root, Sweep& sweep) {
  const Node* dataset = given(&root, "dataset");
  for (const std::string& name : split(kDataArguments, ' ')) {
    const Node* data = given(&root, name);
    if (!read_text(data, sweep.diagnostics)) continue;
    if (dataset != nullptr && data != dataset) {
      sweep.diagnostics.error(data->at, fmt::format("'dataset' and '{}' exclude each other", name),
                              "give one dataset, or training_set with validation_set and test_set");
    }
    // Ludwig fetches an address itself, as it would for `ludwig train`.
    add_input(name, data->spelling.find("://") != std::string::npos ? "value" : "path", *data, sweep);
  }
  if (dataset != nullptr || given(&root, "training_set") != nullptr) return;
  const Position& at = root.find("hyperopt")->key_at;
  sweep.diagnostics.missing(at, "no dataset is named", "add --set dataset=FILE, or --set training_set=FILE");
  add_input("dataset", "path", text_node("DATASET", at), sweep);
}

// Input features that do not fit into the input `config` go into features_1, features_2 and so on.
void add_config(Sweep& sweep) {
  Node& features = *sweep.config.find("input_features");
  std::vector<Node> parts(1, Node{.kind = Node::Kind::kList, .at = features.at});
  std::size_t bytes = 0;
  for (Node& feature : features.children) {
    const std::size_t size = to_json(feature.value()).size();
    if (bytes += size; bytes > kMostBytesOfInput) {
      parts.push_back({.kind = Node::Kind::kList, .at = features.at});
      bytes = size;
    }
    parts.back().children.push_back(std::move(feature));
  }
  features.children = std::move(parts.front().children);
  add_input("config", "value", sweep.config, sweep);
  for (std::size_t part = 1; part < parts.size(); ++part)
    add_input(fmt::format("features_{}", part), "value", parts[part], sweep);
}

// As for Ludwig, `output_directory` starts at the working directory.
std::string statistics_path(const Node& root, Sweep& sweep) {
  const auto argument = [&](const char* key, const char* fallback) {
    return read_text(given(&root, key), sweep.diagnostics).value_or(fallback);
  };
  const std::string folder = argument("output_directory", "results");
  if (folder.find("://") != std::string::npos)
    refuse(*root.find("output_directory"), "a folder on this machine", "copy the file from there", sweep.diagnostics);
  const std::string path =
      os::absolute_path(folder + "/" + argument("experiment_name", "hyperopt") + "/hyperopt_statistics.json");
  return os::is_within(path, sweep.folder) ? os::relative_path(path, sweep.folder) : path;
}

bool is_ludwig(const Node& root) {
  const auto has = [&root](std::string_view key) { return root.find(key) != nullptr; };
  return !has("space") && !has("steps") && (has("input_features") || has("output_features") || has("hyperopt"));
}

Node ludwig_to_native(Node root, config::Translation& translation, Diagnostics& diagnostics) {
  name_paths(root);
  upgrade(root);
  std::erase_if(translation.overrides,
                [&](const std::string& one) { return apply_own_override(root, one, diagnostics); });
  name_missing_paths(root);
  upgrade(root);
  const Node* hyperopt = given(&root, "hyperopt");
  if (hyperopt == nullptr)
    diagnostics.error(root.at, "this Ludwig config has no 'hyperopt' section",
                      "add one, with the 'parameters' to tune");
  if (!check_features(root, diagnostics) || !expect_map(hyperopt, "{parameters: ...}", diagnostics)) return {};

  Sweep sweep{diagnostics, translation.folder, model_config(root, diagnostics), empty_map(root.at), empty_map(root.at)};
  sweep.native.set("function", derived_node(Value::map({{"name", kFunction}}), *hyperopt));
  const std::int64_t seed = read_integer(given(&root, "random_seed"), diagnostics, 0).value_or(kDefaultSeed);
  sweep.options.set("random_seed", sweep.native.set("seed", derived_node(seed, *hyperopt)));
  if (const Node* format = given(&root, "data_format")) sweep.options.set("data_format", *format);
  const Value filled = translate_hyperopt(*hyperopt, sweep);
  add_data(root, sweep);
  add_input("options", "value", sweep.options, sweep);
  add_config(sweep);
  // Ray hides the GPUs from trials that ask for none, which would otherwise all crowd onto the first card.
  const auto names_gpus = [](const std::string& one) {
    return one.starts_with("resources") && one.find("gpus") != std::string::npos;
  };
  if (!sweep.has_optuna_executor && given(sweep.native.find("resources"), "gpus") == nullptr &&
      std::ranges::none_of(translation.overrides, names_gpus))
    sweep.section("env").set("CUDA_VISIBLE_DEVICES", text_node("-1", hyperopt->at));
  sweep.native.set("results_file", derived_node(Value::map({{"format", "ludwig"},
                                                            {"path", statistics_path(root, sweep)},
                                                            {"header", Value::map({{"hyperopt_config", filled}})}}),
                                                *hyperopt));
  return std::move(sweep.native);
}

// A Ludwig config has no name of its own.
std::string no_name(const Node& /*root*/) { return ""; }

}  // namespace

const config::Dialect kDialect{"ludwig", is_ludwig, ludwig_to_native, no_name};

}  // namespace trimtab::dialects::ludwig
