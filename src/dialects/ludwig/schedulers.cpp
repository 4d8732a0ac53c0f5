// Ray Tune's schedulers as trimtab's. A step is an evaluation, or under `time_total_s` a second of training.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "config/section.h"
#include "dialects/ludwig/sweep.h"

namespace trimtab::dialects::ludwig {
namespace {

constexpr std::int64_t kDefaultEpochs = 100;
constexpr std::int64_t kEndlessEpochs = 1'000'000'000;

// Some of Ludwig's schedulers, with the one that stands for them.
struct SchedulerKind {
  std::string_view types;
  std::string_view native;
  std::string_view defaults = "{}";
};

constexpr std::string_view kBracketDefaults =
    R"({"time_attr": "training_iteration", "max_t": 81, "reduction_factor": 3, "stop_last_trials": true})";
constexpr std::array kSchedulers = {
    SchedulerKind{"fifo", "none", R"({"time_attr": "training_iteration"})"},
    SchedulerKind{"async_hyperband asynchyperband asha", "asha",
                  R"({"time_attr": "training_iteration", "max_t": 100, "grace_period": 1, "reduction_factor": 4,
                      "brackets": 1, "stop_last_trials": true})"},
    SchedulerKind{"hyperband", "hyperband", kBracketDefaults},
    SchedulerKind{"hb_bohb", "bohb", kBracketDefaults},
    SchedulerKind{"median_stopping_rule medianstoppingrule", "median",
                  R"({"time_attr": "time_total_s", "grace_period": 60, "min_samples_required": 3, "min_time_slice": 0,
                      "hard_stop": true})"},
    SchedulerKind{"pbt", "pbt",
                  R"({"time_attr": "time_total_s", "perturbation_interval": 60, "burn_in_period": 60,
                      "quantile_fraction": 0.25, "resample_probability": 0.25, "perturbation_factors": [1.2, 0.8],
                      "log_config": true, "require_attrs": true, "synch": false})"},
    SchedulerKind{"pb2", "pb2",
                  R"({"time_attr": "time_total_s", "perturbation_interval": 60, "quantile_fraction": 0.25,
                      "log_config": true, "require_attrs": true, "synch": false})"},
    SchedulerKind{"pbt_replay", "none", R"({"time_attr": "training_iteration"})"},
    SchedulerKind{"resource_changing", "none", R"({"time_attr": "training_iteration"})"},
};

// Fills in the options of the native scheduler, and changes the trainer as Ludwig does for that scheduler.
class SchedulerTranslator {
 public:
  SchedulerTranslator(std::string_view name, Options& options, Sweep& sweep)
      : options_(options), sweep_(sweep), native_(derived_node(Value::map({{"name", name}}), {.at = options.at()})) {
    const Node unit = options.take("time_attr");
    in_seconds_ = !unit.is_null() &&
                  config::read_word(&unit, {"training_iteration", "time_total_s"}, sweep.diagnostics) == "time_total_s";
    if (in_seconds_) sweep.options.set("time_attr", unit);
  }

  void halving(bool is_asynchronous) {
    const auto last = last_step(!is_asynchronous);
    const std::int64_t first = is_asynchronous ? steps("grace_period", 1) : 1;
    if (last) sweep_.options.set("max_t", put("max_step", *last));
    put("min_step", first);
    pass_on("reduction_factor", "reduction_factor");
    conclude(first, last);
  }

  void median() {
    put("delay", steps("grace_period", 0));
    pass_on("min_samples_required", "min_peers");
    conclude(0, std::nullopt);
  }

  void population(bool is_pbt) {
    const std::int64_t interval = steps("perturbation_interval", 1);
    // The default of a minute would be 60 evaluations, which few trainings have.
    const bool has_delay = is_pbt && (in_seconds_ || options_.take_written("burn_in_period") != nullptr);
    const std::int64_t delay = has_delay ? steps("burn_in_period", 0) : 0;
    put("population", sweep_.trials);
    put("interval", interval);
    put("delay", delay);
    const auto last = in_seconds_ ? std::nullopt : evaluations();
    if (last) put("max_step", *last);
    pass_on("quantile_fraction", "fraction");
    pass_on("synch", "synchronous");
    if (is_pbt) {
      pass_on("resample_probability", "resample");
      perturbation();
    }
    freeze_all_but(options_.take_written(is_pbt ? "hyperparam_mutations" : "hyperparam_bounds"), is_pbt);
    if (sweep_.trials > 1) return conclude(std::max(interval, delay), last);
    sweep_.diagnostics.warn(options_.at(), "a population of one trial has none to copy", "raise 'num_samples'");
  }

 private:
  Node put(std::string_view key, const Value& value) { return native_.set(key, derived_node(value, native_)); }
  void pass_on(std::string_view key, std::string_view native) { native_.set(native, options_.take(key)); }

  std::int64_t steps_in(const Node& node, std::int64_t least) {
    constexpr double kMostSteps = 1e15;
    const double number = node.is_null() ? 0 : read_number(&node, sweep_.diagnostics).value_or(0);
    if (number < 0) refuse(node, "0 or more", "it counts evaluations or seconds", sweep_.diagnostics);
    return std::max<std::int64_t>(least, std::llround(std::clamp(std::ceil(number), 0.0, kMostSteps)));
  }
  std::int64_t steps(std::string_view key, std::int64_t least) { return steps_in(options_.take(key), least); }

  // Trials still run if they are too short to be judged.
  void conclude(std::int64_t first_judged, std::optional<std::int64_t> last) {
    if (!last || first_judged < *last) {
      sweep_.native.set("scheduler", native_);
      return;
    }
    sweep_.diagnostics.warn(options_.at(),
                            fmt::format("the scheduler has no effect: it would first judge a trial at step {}, and "
                                        "trials end at step {}",
                                        first_judged, *last));
  }

  // The last step of the Hyperband family. Counted in evaluations, `max_t` and `trainer.epochs` are one setting.
  std::optional<std::int64_t> last_step(bool is_needed) {
    const Node* written = options_.take_written("max_t");
    const Node fallback = options_.take("max_t");
    const Node* trainer = given(&sweep_.config, "trainer");
    const Node* epochs = given(trainer, "epochs");
    if (in_seconds_) {
      if (fallback.is_null() && !is_needed) return std::nullopt;
      if (epochs == nullptr && trainer != nullptr && trainer->find("epochs") != nullptr) set_epochs(kEndlessEpochs);
      return fallback.is_null() ? kDefaultEpochs : steps_in(fallback, 1);
    }
    const Node& source = written == nullptr && epochs != nullptr ? *epochs : fallback;
    const std::int64_t last = source.is_null() ? kDefaultEpochs : steps_in(source, 1);
    if (sweep_.config.value()["model_type"] == "llm") return steps_in(fallback.is_null() ? source : fallback, 1);
    if (epochs != nullptr && written != nullptr && epochs->scalar != last) {
      refuse(*written, "the same as 'trainer.epochs', which is " + found(*epochs),
             "leave one of the two out, or set it to null", sweep_.diagnostics);
    }
    set_epochs(last);
    return last;
  }

  void set_epochs(std::int64_t epochs) { sweep_.config.find("trainer")->set("epochs", derived_node(epochs, native_)); }

  // How many evaluations each trial makes, if the config alone says so.
  std::optional<std::int64_t> evaluations() {
    const Value trainer = sweep_.config.value()["trainer"];
    const Node& space = sweep_.section("space");
    for (const std::string key : {"epochs", "train_steps", "steps_per_checkpoint", "checkpoints_per_epoch"}) {
      const bool is_set = key != "epochs" && !trainer[key].is_null() && trainer[key] != 0;
      if (is_set || space.find("trainer." + key) != nullptr) return std::nullopt;
    }
    const bool is_known = trainer["epochs"].is_int() && space.find(".") == nullptr && space.find("trainer") == nullptr;
    return is_known ? std::optional(trainer["epochs"].as_int()) : std::nullopt;
  }

  void perturbation() {
    const Node* factors = options_.take_written("perturbation_factors");
    if (factors == nullptr) return;
    if (!factors->is_list() || factors->children.size() != 2)
      return refuse(*factors, "a list of two numbers", "write it like [1.2, 0.8]", sweep_.diagnostics);
    const double first = read_number(factors->children.data(), sweep_.diagnostics).value_or(1);
    const double second = read_number(&factors->children[1], sweep_.diagnostics).value_or(1);
    const double share = std::min(std::round(std::abs(first - second) * 5e8) / 1e9, 0.99);
    put("perturb", share);
    if (std::abs(first + second - 2) < 1e-9) return;
    sweep_.diagnostics.warn(
        factors->at,
        fmt::format("trimtab scales a value by 1 plus or minus {}, not by these factors", format_number(share)));
  }

  // Without a list of what may change, a clone keeps all but the trainer's settings, so that the donor's weights fit.
  void freeze_all_but(const Node* mutations, bool is_pbt) {
    std::vector<std::string> changing;
    if (expect_map(mutations, "{trainer.learning_rate: [0.001, 0.01]}", sweep_.diagnostics)) {
      for (const Node& mutation : mutations->children) changing.push_back(adopt(mutation, is_pbt));
    }
    Value frozen = Value::list();
    for (const Node& parameter : sweep_.section("space").children) {
      const bool changes =
          changing.empty() ? parameter.key.starts_with("trainer.") : std::ranges::count(changing, parameter.key) > 0;
      if (!changes) frozen.push(parameter.key);
    }
    if (!frozen.items().empty()) put("frozen", frozen);
  }

  // Adds a changing parameter to the space if it is not there, as Ray does. Returns its name.
  std::string adopt(const Node& mutation, bool is_pbt) {
    Node space = mutation;
    space.key = upgraded_path(mutation.key);
    const bool has_bounds = mutation.is_list() && mutation.children.size() == 2;
    if (!is_pbt && has_bounds) {
      space.set("space", text_node("uniform", mutation.at));
      space.set("lower", mutation.children[0]);
      space.set("upper", mutation.children[1]);
    } else if (is_pbt && mutation.is_list()) {
      space.set("space", text_node("choice", mutation.at));
      space.set("categories", mutation);
    }
    const Node* own = sweep_.section("space").find(space.key);
    if (own == nullptr) {
      add_parameter(space, sweep_);
    } else if (const Value known = own->value(); !mutation.is_null() && mutation.value() != known["values"] &&
                                                 mutation.value() != Value::list({known["low"], known["high"]})) {
      sweep_.diagnostics.warn(mutation.at, fmt::format("a clone changes '{}' within its space in 'parameters', so "
                                                       "these values have no effect",
                                                       shortened(space.key)));
    }
    return space.key;
  }

  Options& options_;
  Sweep& sweep_;
  Node native_;
  bool in_seconds_ = false;
};

Value translate_section(const Node* section, const Position& at, Sweep& sweep) {
  const std::string type =
      read_type(section, "fifo", join(names_by(kSchedulers, &SchedulerKind::types), " "), sweep.diagnostics);
  const auto* kind = std::ranges::find_if(kSchedulers, [&](const auto& one) { return is_listed(type, one.types); });
  if (type.empty() || kind == kSchedulers.end()) return {};
  Options options(section, at, kind->defaults, sweep.diagnostics);
  if (type != "fifo") {
    if (given(&sweep.config, "trainer") == nullptr) sweep.config.set("trainer", empty_map(at));
    sweep.config.find("trainer")->set("early_stop", derived_node(-1, {.at = at}));
  }
  if (type == "pbt_replay") {
    translate_replay(options, sweep);
  } else if (type == "resource_changing") {
    sweep.diagnostics.warn(options.at(), "a trial's resources never change, so only 'base_scheduler' has an effect");
    translate_section(options.take_written("base_scheduler"), options.at(), sweep);
  } else if (kind->native == "median") {
    SchedulerTranslator(kind->native, options, sweep).median();
  } else if (kind->native == "pbt" || kind->native == "pb2") {
    SchedulerTranslator(kind->native, options, sweep).population(type == "pbt");
  } else if (type != "fifo") {
    SchedulerTranslator(kind->native, options, sweep).halving(kind->native == "asha");
  }
  options.warn_of_rest();
  Value filled = options.filled();
  filled.set("type", type);
  return filled;
}

}  // namespace

Value translate_scheduler(Options& executor, Sweep& sweep) {
  if (const Node* pruner = sweep.has_optuna_executor ? executor.take_written("pruner") : nullptr) {
    const std::string type = read_type(pruner, "nop", "median hyperband sha nop", sweep.diagnostics);
    if (type != "nop") sweep.native.set("scheduler", text_node(type == "median" ? "median" : "asha", pruner->at));
  }
  return translate_section(executor.take_written("scheduler"), executor.at(), sweep);
}

}  // namespace trimtab::dialects::ludwig
