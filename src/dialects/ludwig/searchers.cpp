// Ray Tune's search algorithms and grids as trimtab's searchers.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "dialects/ludwig/sweep.h"
#include "document/fields.h"

namespace trimtab::dialects::ludwig {
namespace {

// A grid beside sampled parameters is written out, point by point.
constexpr double kMostListedPoints = 100'000;

// A search algorithm of Ludwig, with the searcher that stands for it.
struct SearcherKind {
  std::string_view type;
  const char* native;
  std::string_view defaults = "{}";
};

constexpr std::string_view kVariantDefaults = R"({"max_concurrent": 0, "constant_grid_search": false})";
constexpr std::array kSearchers = {
    SearcherKind{"variant_generator", "random", kVariantDefaults},
    SearcherKind{"random", "random", kVariantDefaults},
    SearcherKind{"hyperopt", "tpe", R"({"n_initial_points": 20, "gamma": 0.25})"},
    SearcherKind{"optuna", "tpe"},
    SearcherKind{"bohb", "tpe", R"({"max_concurrent": 0})"},
    SearcherKind{"ax", "gp"},
    SearcherKind{"bayesopt", "gp",
                 R"({"random_search_steps": 10, "verbose": 0, "patience": 5, "skip_duplicate": true})"},
    SearcherKind{"hebo", "gp", R"({"max_concurrent": 8})"},
    SearcherKind{"skopt", "gp", R"({"convert_to_python": true})"},
    SearcherKind{"dragonfly", "gp"},
    SearcherKind{"blendsearch", "auto"},
    SearcherKind{"cfo", "anneal"},
    SearcherKind{"nevergrad", "cmaes"},
    SearcherKind{"zoopt", "evolution", R"({"parallel_num": 1})"},
};

// The different values of a grid's parameter.
std::vector<const Node*> values_of(const std::string& name, Sweep& sweep) {
  std::vector<const Node*> values;
  for (const Node& value : sweep.section("space").find(name)->find("values")->children) {
    const Value own = value.value();
    if (std::ranges::none_of(values, [&own](const Node* other) { return identical(other->value(), own); }))
      values.push_back(&value);
  }
  return values;
}

// Each point of the grid, once for each sample. The searcher `list` draws the parameters that a point leaves out.
Node listed_grid(Sweep& sweep, const Position& at) {
  std::vector<std::vector<const Node*>> axes;
  axes.reserve(sweep.grid.size());
  for (const std::string& name : sweep.grid) axes.push_back(values_of(name, sweep));
  Node points{.kind = Node::Kind::kList, .at = at};
  for (std::int64_t number = 0; number < sweep.trials; ++number) {
    Node& point = points.children.emplace_back(empty_map(at));
    auto rest = static_cast<std::size_t>(number);
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      point.set(sweep.grid[axis], *axes[axis][rest % axes[axis].size()]);
      rest /= axes[axis].size();
    }
  }
  return points;
}

void cover_grid(std::int64_t samples, bool is_random, const Position& at, Sweep& sweep) {
  auto trials = static_cast<double>(samples);
  for (const std::string& name : sweep.grid) trials *= static_cast<double>(values_of(name, sweep).size());
  const bool is_all_grid = sweep.grid.size() == sweep.section("space").children.size();
  if (trials > (is_all_grid ? kLargestWhole : kMostListedPoints)) {
    return sweep.diagnostics.error(at, fmt::format("the grid and 'num_samples' make {} trials", format_number(trials)),
                                   "use fewer values, or `choice` in place of `grid_search`");
  }
  sweep.trials = static_cast<std::int64_t>(trials);
  if (!is_random) {
    return sweep.diagnostics.warn(at, "this searcher takes the values of `grid_search` as a choice",
                                  "only variant_generator tries every point of a grid");
  }
  Node search = derived_node(Value::map({{"name", is_all_grid ? "grid" : "list"}}), {.at = at});
  if (samples > 1) search.set("repeats", derived_node(true, search));
  if (!is_all_grid) search.set("points", listed_grid(sweep, at));
  if (is_all_grid && samples > 1) {
    sweep.diagnostics.warn(at,
                           fmt::format("all parameters are grids, so each point runs {} times with one seed", samples),
                           "set 'num_samples' to 1");
  }
  sweep.native.set("search", std::move(search));
}

void limit_concurrency(const Node& limit, Sweep& sweep) {
  const std::int64_t most = limit.is_null() ? 0 : read_integer(&limit, sweep.diagnostics, 0).value_or(0);
  const Node* other = sweep.section("limits").find("concurrency");
  if (most > 0 && (other == nullptr || most < other->scalar.as_int()))
    sweep.section("limits").set("concurrency", derived_node(most, limit));
}

void take_own_options(const std::string& type, Options& options, Sweep& sweep) {
  const auto pass_on = [&](const char* key, const char* native) {
    if (const Node* node = options.take_written(key)) sweep.section("search").set(native, *node);
  };
  if (type == "hyperopt") {
    pass_on("n_initial_points", "startup_trials");
    pass_on("gamma", "good_share");
  }
  if (type == "bayesopt") pass_on("random_search_steps", "startup_trials");
  if (const Node* rules = type == "ax" ? options.take_written("parameter_constraints") : nullptr)
    sweep.native.set("rules", *rules);
  if (const Node* limit = options.take_written("max_concurrent")) limit_concurrency(*limit, sweep);
  for (const char* key : {"seed", "random_state", "random_state_seed"}) {
    if (const Node* seed = options.take_written(key)) sweep.native.set("seed", *seed);
  }
  if (const Node* written = options.take_written("points_to_evaluate")) {
    for (Node& point : sweep.native.set("start_with", *written).children) {
      for (Node& value : point.children) value.key = upgraded_path(value.key);
    }
  }
}

}  // namespace

Value translate_searcher(const Node* search_alg, Options& executor, std::int64_t samples, Sweep& sweep) {
  const std::string type = read_type(search_alg, "variant_generator",
                                     join(names_by(kSearchers, &SearcherKind::type), " "), sweep.diagnostics);
  const auto* kind = std::ranges::find(kSearchers, type, &SearcherKind::type);
  if (kind == kSearchers.end()) return {};
  Options options(search_alg, executor.at(), kind->defaults, sweep.diagnostics);
  std::string native = kind->native;
  if (sweep.has_optuna_executor && kind->type == "variant_generator")
    native = read_type(executor.take_written("sampler"), "auto", "auto gp tpe cmaes random", sweep.diagnostics);
  const Node* scheduler = executor.take_written("scheduler");
  if (type == "bohb" && scheduler != nullptr && scheduler->value()["type"] == "hb_bohb") native = "auto";
  sweep.native.set("search", derived_node(Value::map({{"name", native}}), {.at = options.at()}));
  sweep.trials = samples;
  if (!sweep.grid.empty()) cover_grid(samples, native == "random", options.at(), sweep);
  take_own_options(type, options, sweep);
  options.warn_of_rest();
  Value filled = options.filled();
  filled.set("type", type);
  return filled;
}

}  // namespace trimtab::dialects::ludwig
