#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "config/section.h"
#include "dialects/nni/space.h"
#include "dialects/nni/translator.h"
#include "document/fields.h"

namespace trimtab::dialects::nni {
namespace {

constexpr const char* kBudget = "TRIAL_BUDGET";

// The `classArgs` of a built-in algorithm, on their way into a searcher's or scheduler's options.
class ClassArgs {
 public:
  ClassArgs(const Node* map, Translator& translator)
      : map_(expect_map(map, "{optimize_mode: maximize}", translator.diagnostics) ? map : nullptr),
        translator_(translator) {}

  const Node* take(std::string_view name) {
    asked_.emplace_back(name);
    return given(map_, name);
  }

  void ignore(std::string_view names) {
    for (const std::string& name : split(names, ' ')) {
      if (const Node* node = name.empty() ? nullptr : take(name)) translator_.ineffective.push_back(node);
    }
  }

  // A value outside the range that our algorithm takes is replaced by the nearest end of that range.
  Value count(std::string_view name, std::int64_t least, const Value& fallback = {}) {
    const Node* node = take(name);
    const auto given = translator_.integer(node, 0);
    return given ? counted_as(*node, *given, std::max(*given, least)) : fallback;
  }
  Value share(std::string_view name, double most = 1, double most_in_nni = 1) {
    const Node* node = take(name);
    const auto given = translator_.number(node, 0, most_in_nni);
    return given ? counted_as(*node, *given, std::min(*given, most)) : Value();
  }
  std::optional<bool> flag(std::string_view name) { return read_flag(take(name), translator_.diagnostics); }

  // NNI loads a config with an unknown argument, and fails when it runs.
  void finish() {
    for (const Node& child : children_of(map_)) {
      if (std::ranges::count(asked_, child.key) > 0) continue;
      translator_.diagnostics.missing(child.key_at, fmt::format("this algorithm takes no '{}'", child.path),
                                      suggest_name(child.key, asked_, "it takes"));
    }
  }

  Translator& translator() { return translator_; }

 private:
  Value counted_as(const Node& node, const Value& given, const Value& used) {
    if (given != used)
      translator_.diagnostics.warn(node.key_at,
                                   fmt::format("'{}' counts as {}", node.path, format_number(used.as_number())));
    return used;
  }

  const Node* map_;
  Translator& translator_;
  std::vector<std::string> asked_;
};

Value component(std::string_view name, std::initializer_list<Member> options = {}) {
  Value made = Value::map({{"name", name}});
  for (const auto& [key, value] : options) {
    if (!value.is_null()) made.set(key, value);
  }
  return made;
}

Value tpe(ClassArgs& args) {
  ClassArgs inner(args.take("tpe_args"), args.translator());
  Value search = component(
      "tpe", {{"startup_trials", inner.count("n_startup_jobs", 1)}, {"candidates", inner.count("n_ei_candidates", 1)}});
  inner.ignore("constant_liar_type linear_forgetting prior_weight gamma");
  inner.finish();
  return search;
}

Value metis(ClassArgs& args) {
  const Value exploration = args.share("exploration_probability");
  const bool resamples = !args.flag("no_resampling").value_or(true);
  return component("metis", {{"startup_trials", args.count("cold_start_num", 1)},
                             {"exploration", args.flag("no_candidates").value_or(false) ? Value(0) : exploration},
                             {"resample", resamples ? Value(true) : Value()}});
}

Value pbt(ClassArgs& args) {
  return component("generations", {{"population", args.count("population_size", 2, 10)},
                                   {"fraction", args.share("fraction", 0.5)},
                                   {"perturb", args.translator().number(args.take("factor"), 0, 100)},
                                   {"resample", args.share("resample_probability")}});
}

// Puts the budgets of the rungs into the space.
Value brackets(ClassArgs& args, double least, double most, Value search) {
  constexpr double kGuard = 1e-6;
  Translator& translator = args.translator();
  const double eta = translator.number(args.take("eta"), 1.1, 1000).value_or(3);
  Value::List budgets;
  for (auto rung = static_cast<int>(std::floor((std::log(std::max(most / least, 1.0)) / std::log(eta)) + kGuard));
       rung >= 0; --rung) {
    const Value budget = std::llround(std::floor((most * std::pow(eta, -rung)) + kGuard));
    if (budgets.empty() || budgets.back() != budget) budgets.push_back(budget);
  }
  if (Node* space = translator.native.find("space")) space->set(kBudget, derived_node(budgets, *space));
  search.set("budget", kBudget);
  search.set("reduction_factor", eta == std::round(eta) ? Value(std::llround(eta)) : Value(eta));
  return search;
}

constexpr double kLargestBudget = 1e12;

Value hyperband(ClassArgs& args) {
  const auto mode = config::read_word(args.take("exec_mode"), {"parallelism", "serial"}, args.translator().diagnostics);
  return brackets(args, 1, args.translator().number(args.take("R"), 1, kLargestBudget).value_or(60),
                  component("brackets", {{"serial", mode == "serial" ? Value(true) : Value()}}));
}

Value bohb(ClassArgs& args) {
  Translator& translator = args.translator();
  const double least = translator.number(args.take("min_budget"), 0, kLargestBudget).value_or(1);
  const double most = translator.number(args.take("max_budget"), std::max(least, 1.0), kLargestBudget).value_or(3);
  const auto top = translator.number(args.take("top_n_percent"), 1, 99);
  return brackets(args, std::max(least, 1.0), most,
                  component("brackets", {{"model", true},
                                         {"serial", true},
                                         {"good_share", top ? Value(*top / 100) : Value()},
                                         {"random_share", args.share("random_fraction")},
                                         {"candidates", args.count("num_samples", 1)}}));
}

// Each option of the one choice is a whole parameter set.
Value batch(ClassArgs& args) {
  Translator& translator = args.translator();
  if (translator.space == nullptr) return component("grid");
  const Node* choice = translator.space->children.size() == 1 ? translator.space->children.data() : nullptr;
  const Node* options = choice != nullptr && choice->value()["_type"] == "choice" ? choice->find("_value") : nullptr;
  if (options == nullptr || !options->is_list() || !std::ranges::all_of(options->children, &Node::is_map)) {
    translator.diagnostics.error(
        translator.space->at, "the Batch tuner needs a search space of one choice, whose options are maps",
        "write it like {sets: {_type: choice, _value: [{lr: 0.1}, {lr: 0.01}]}}, or use GridSearch");
    return component("grid");
  }
  Value::List points;
  Value::List distinct;
  for (const Node& option : options->children) {
    points.push_back(Value::map({{choice->key, option.value()}}));
    if (std::ranges::count(distinct, option.value()) == 0) distinct.push_back(option.value());
  }
  // This replaces the translated space, since a `_name` in the options makes no nested choice here.
  const Value spread = Value::map({{"type", "choice"}, {"values", distinct}, {"spread", true}});
  translator.put("space", Value::map({{choice->key, spread}}), *translator.space);
  return distinct.size() == points.size() ? component("grid")
                                          : component("list", {{"points", points}, {"repeats", true}});
}

Value median(ClassArgs& args) { return component("median", {{"delay", args.count("start_step", 0)}}); }

Value curve(ClassArgs& args) {
  Value made = component("curve", {{"to_step", args.count("epoch_num", 1, 20)},
                                   {"delay", args.count("start_step", 0, 6)},
                                   {"interval", args.count("gap", 1)}});
  const Value threshold = args.share("threshold", 1, 9999);
  made.set("threshold", threshold.is_null() ? 0.95 : threshold);
  return made;
}

// One of NNI's built-in algorithms, and how its arguments become one of our searchers or schedulers.
struct Builtin {
  std::string_view name;         // it may also be written with "Tuner" after it
  std::string_view goal;         // its default; empty where it takes no notice of results
  std::string_view ineffective;  // arguments that have no effect here
  Value (*translate)(ClassArgs&);
};

constexpr std::string_view kConstantLiarArguments = "parallel_optimize constant_liar_type";

// clang-format off
constexpr std::array<Builtin, 14> kTuners = {{
    {"TPE", "minimize", kConstantLiarArguments, tpe},
    {"TPE_legacy", "minimize", kConstantLiarArguments, tpe},
    {"Anneal", "minimize", kConstantLiarArguments, [](ClassArgs&) { return component("anneal"); }},
    {"Random", "", "", [](ClassArgs&) { return component("random"); }},
    {"GridSearch", "", "", [](ClassArgs&) { return component("grid", {{"refine", true}}); }},
    {"Batch", "", "", batch},
    {"Evolution", "maximize", "",
     [](ClassArgs& args) {
       return component("evolution", {{"population", args.count("population_size", 1, 32)}});
     }},
    {"SMAC", "maximize", "config_dedup", [](ClassArgs&) { return component("smac"); }},
    {"GP", "maximize", "utility kappa xi nu alpha selection_num_warm_up selection_num_starting_points",
     [](ClassArgs& args) { return component("gp", {{"startup_trials", args.count("cold_start_num", 1)}}); }},
    {"DNGO", "maximize", "sample_size trials_per_update num_epochs_per_training",
     [](ClassArgs&) { return component("gp"); }},
    {"Metis", "maximize", "selection_num_starting_points", metis},
    {"PBT", "maximize", "all_checkpoint_dir", pbt},
    {"Hyperband", "maximize", "", hyperband},
    {"BOHB", "maximize", "min_points_in_model bandwidth_factor min_bandwidth config_space", bohb},
}};
constexpr std::array<Builtin, 2> kAssessors = {{
    {"Medianstop", "maximize", "", median},
    {"Curvefitting", "maximize", "", curve},
}};
// clang-format on

// The section `tuner`, `advisor` or `assessor`.
class Algorithm {
 public:
  Algorithm(const Node& section, std::string_view v1_name_key, Translator& translator)
      : section_(section), translator_(translator) {
    Fields fields(&section, translator);
    name_ = fields.take("name", v1_name_key);
    class_name_ = fields.take("className");
    folder_ = fields.take("codeDirectory", "codeDir");
    args_ = fields.take("classArgs");
    if (translator.is_v1) {
      file_ = fields.take("classFileName");
      gpus = fields.take("gpuIndices");
      fields.ignore("includeIntermediateResults gpuNum");
    }
    if (class_name_ == nullptr)
      fields.require("name", v1_name_key, "name a built-in algorithm, or give your own as 'className'");
    for (const Node* unused : {class_name_, file_, folder_}) {
      if (name_ != nullptr && unused != nullptr) translator.ineffective.push_back(unused);
    }
    fields.finish();
    given_goal_ = given(args_, "optimize_mode");
  }

  [[nodiscard]] bool is_users_own() const { return name_ == nullptr && class_name_ != nullptr; }

  // Null after an error.
  Value translate(std::span<const Builtin> builtins) {
    if (is_users_own()) return users_own();
    const Builtin* builtin = find(builtins);
    if (builtin == nullptr) return {};
    ClassArgs args(args_, translator_);
    goal = config::read_word(args.take("optimize_mode"), {"maximize", "minimize"}, translator_.diagnostics)
               .value_or(std::string(builtin->goal));
    if (const Node* seed = builtins.size() == kTuners.size() ? args.take("seed") : nullptr)
      translator_.put("seed", translator_.integer(seed, 0), *seed);
    Value made = builtin->translate(args);
    args.ignore(builtin->ineffective);
    args.finish();
    if (builtin->name == "DNGO") {
      translator_.diagnostics.warn(name_->at,
                                   "DNGO is run as the searcher 'gp', with a Gaussian process in place of its network");
    }
    return made;
  }

  std::string goal;  // empty if the algorithm takes no notice of results
  const Node* gpus = nullptr;

 private:
  const Builtin* find(std::span<const Builtin> builtins) {
    const auto given = read_text(name_, translator_.diagnostics);
    if (!given) return nullptr;
    std::string name = folded(*given);
    if (name.ends_with("tuner")) name.resize(name.size() - std::string_view("tuner").size());
    std::vector<std::string> names;
    for (const Builtin& builtin : builtins) {
      if (folded(builtin.name) == name) return &builtin;
      names.emplace_back(builtin.name);
    }
    if (name == "ppo" || name == "networkmorphism" || name == "regularizedevolution") {
      translator_.diagnostics.error(name_->at,
                                    fmt::format("{} is for architecture search, which trimtab does not do", *given),
                                    "trimtab takes over NNI's hyperparameter tuning only");
    } else {
      translator_.diagnostics.missing(
          name_->at, fmt::format("there is no built-in {} {}", section_.key, found(*name_)),
          suggest_name(*given, names, "give one that you registered by its 'className', or choose from"));
    }
    return nullptr;
  }

  Value users_own() {
    std::string name = read_text(class_name_, translator_.diagnostics).value_or("");
    if (auto file = read_text(file_, translator_.diagnostics)) {
      std::ranges::replace(*file, '/', '.');
      name = file->substr(0, file->rfind(".py")) + "." + name;
    }
    if (const std::size_t dot = name.rfind('.'); dot != std::string::npos) {
      name[dot] = ':';
    } else {
      translator_.diagnostics.missing(
          class_name_->at, fmt::format("'{}' does not name the class's module", class_name_->path),
          translator_.is_v1 ? "add classFileName: my_tuner.py" : "write it like my_tuner.MyTuner");
      name = "module:" + name;
    }
    if (given_goal_ != nullptr && (given_goal_->spelling == "maximize" || given_goal_->spelling == "minimize"))
      goal = given_goal_->spelling;
    Value made = Value::map({{"python", name}});
    if (const auto folder = translator_.path(folder_)) made.set("path", *folder);
    if (expect_map(args_, "{name: value}", translator_.diagnostics)) made.set("args", args_->value());
    return made;
  }

  const Node& section_;
  Translator& translator_;
  const Node* name_ = nullptr;
  const Node* class_name_ = nullptr;
  const Node* file_ = nullptr;
  const Node* folder_ = nullptr;
  const Node* args_ = nullptr;
  const Node* given_goal_ = nullptr;
};

// A user's tuner is given the space as it was written, and may read it in any way.
Node space_for_own_tuner(const Node& space) {
  Diagnostics own;
  Node native = translate_space(space, own);
  return own.error_count() == 0 ? native : empty_map(space.at);
}

Value read_tuner(Algorithm& tuner, const Node* gpus, Translator& translator) {
  const Node* space = translator.space;
  if (space != nullptr && space->children.empty() && !tuner.is_users_own()) {
    translator.diagnostics.error(space->at, "the search space is empty, so there is nothing to tune",
                                 "write it like {lr: {_type: uniform, _value: [0, 1]}}");
    translator.space = space = nullptr;
  }
  if (space != nullptr)
    translator.native.set(
        "space", tuner.is_users_own() ? space_for_own_tuner(*space) : translate_space(*space, translator.diagnostics));
  Value search = tuner.translate(kTuners);
  if (tuner.is_users_own() && space != nullptr) search.set("space", space->value());
  if (gpus != nullptr && !tuner.is_users_own()) translator.ineffective.push_back(gpus);
  if (const Value indices = translator.gpu_indices(gpus); !indices.is_null() && tuner.is_users_own())
    search.set("gpus", indices);
  return search;
}

Value shortest(const Value& component) {
  return component.members().size() == 1 && component.find("name") != nullptr ? component["name"] : component;
}

}  // namespace

void translate_algorithms(Fields& top, Translator& translator) {
  // A config that NNI's Python API wrote names what it lacks `_none_`, and people leave it empty.
  const auto take = [&top](std::string_view key) {
    const Node* node = top.take(key);
    const Node* name = node != nullptr ? find_folded(*node, "name") : nullptr;
    const bool is_empty = node != nullptr && node->is_map() && node->children.empty();
    return is_empty || (name != nullptr && name->spelling == "_none_") ? nullptr : node;
  };
  const Node* advisor = take("advisor");
  const Node* section = advisor != nullptr ? advisor : top.require("tuner", "", "add one, as in tuner: {name: TPE}");
  const Node* assessing = take("assessor");
  const Node* gpus = top.take("tunerGpuIndices");
  if (advisor != nullptr && take("tuner") != nullptr)
    translator.diagnostics.error(advisor->key_at, "there is both a tuner and an advisor", "keep one of the two");
  if (section == nullptr) return;

  Algorithm tuner(*section, advisor != nullptr ? "builtinAdvisorName" : "builtinTunerName", translator);
  const Value search = read_tuner(tuner, gpus != nullptr ? gpus : tuner.gpus, translator);
  translator.put("search", shortest(search), *section);
  std::string goal = tuner.goal;
  if (assessing != nullptr && search["name"] == "brackets") {
    translator.ineffective.push_back(assessing);
  } else if (assessing != nullptr) {
    Algorithm assessor(*assessing, "builtinAssessorName", translator);
    Value scheduler = assessor.translate(kAssessors);
    if (goal.empty()) goal = assessor.goal;
    if (!scheduler.is_null() && !assessor.is_users_own() && assessor.goal != goal) {
      scheduler.set("goal", assessor.goal);
      translator.diagnostics.warn(
          assessing->key_at,
          fmt::format("the assessor is to {} the intermediate results, and the tuner to {} the final one",
                      assessor.goal, goal),
          "if they are one quantity, give both the same 'optimize_mode'");
    }
    translator.put("scheduler", shortest(scheduler), *assessing);
  }
  if (goal.empty() && !search.is_null()) {
    translator.diagnostics.warn(section->key_at,
                                "nothing says whether results are to be high or low, so the highest counts as the best",
                                "for the lowest, add --set objective.goal=minimize");
  }
  translator.put(
      "objective",
      Value::map({{"metric", kDefaultMetric}, {"goal", goal.empty() ? "maximize" : goal}, {"passes", "last"}}),
      *section);
}

}  // namespace trimtab::dialects::nni
