#include "search/searcher.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/region.h"
#include "core/text.h"
#include "search/grid_walk.h"
#include "search/models/transformed.h"
#include "search/staged.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

constexpr int kNearbyTries = 24;
constexpr int kRandomTries = 64;
// How many of the sources' best points come first, without and with a model that goes on to use the sources.
constexpr std::size_t kStartingPoints = 5;
constexpr std::size_t kStartingPointsOfModel = 2;

const std::vector<Algorithm>& algorithms() {
  static const std::vector<Algorithm> all = {
      auto_algorithm(),  gp_algorithm(),    tpe_algorithm(),       smac_algorithm(),   metis_algorithm(),
      cmaes_algorithm(), nsga2_algorithm(), evolution_algorithm(), anneal_algorithm(), random_algorithm(),
      sobol_algorithm(), grid_algorithm(),  list_algorithm(),
  };
  return all;
}

// Makes a Searcher of a Strategy: keeps the history, replaces duplicate points, and notices when the space is used up.
class StrategySearcher final : public Searcher {
 public:
  StrategySearcher(const Algorithm& algorithm, const Value& options, SearchProblem problem)
      : name_(algorithm.schema.name),
        problem_(std::move(problem)),
        history_(problem_.space, algorithm.schema.several_objectives ? problem_.objectives : 1, problem_.constraints,
                 options["repeats"].is_true()),
        priors_(history_, problem_),
        strategy_(algorithm.make({.history = history_,
                                  .problem = problem_,
                                  .priors = priors_,
                                  .options = algorithm.schema.with_defaults(options)})),
        untried_(problem_.space, problem_.space.is_plain() ? 1 : GridWalk::kAnyValue) {}

  void observe(const Observation& trial) override { history_.record(trial); }
  void progress(const Progress& report) override { strategy_->progress(report); }

  std::optional<Params> suggest(TrialId id) override {
    Random random(problem_.seed, static_cast<std::uint64_t>(id));
    const auto point = strategy_->is_fixed_plan() ? strategy_->propose(id, random) : available_point(id, random);
    if (!point) return std::nullopt;
    if (auto exact = strategy_->exact_params()) return exact;
    return problem_.space.decode(*point);
  }

  [[nodiscard]] std::string describe() const override {
    const std::string current = strategy_->current();
    return current.empty() ? name_ : name_ + ": " + current;
  }

 private:
  std::optional<Point> available_point(TrialId id, Random& random) {
    if (auto start = priors_.starting_point(strategy_->uses_priors() ? kStartingPointsOfModel : kStartingPoints))
      return start;
    auto wanted = history_.cube().size() > 0 ? strategy_->propose(id, random) : std::nullopt;
    // Rounding can carry a point on the region's boundary across it.
    if (wanted && !problem_.space.allows(*wanted)) wanted = problem_.space.region().nearest(*wanted, random);
    if (wanted) {
      if (history_.repeats() || history_.uses(*wanted) < strategy_->allowed_uses()) return wanted;
      if (auto nearby = available_point_near(*wanted, random)) return nearby;
    }
    for (int attempt = 0; attempt < kRandomTries; ++attempt) {
      Point point = problem_.space.sample(random);
      if (history_.is_available(point)) return point;
    }
    // Nearly all points are taken, so walk through them in order. A taken point stays taken, so the walk never
    // restarts.
    for (; !untried_.done(); untried_.advance()) {
      if (auto point = available_variant(untried_.point(), id, random)) return point;
    }
    return std::nullopt;
  }

  std::optional<Point> available_point_near(const Point& wanted, Random& random) const {
    const Cube& cube = history_.cube();
    const Row origin = cube.to_row(wanted);
    if (std::ranges::all_of(origin, [](double position) { return std::isnan(position); })) return std::nullopt;
    for (int attempt = 0; attempt < kNearbyTries; ++attempt) {
      Row row = origin;
      for (int move = 0; move <= attempt / 8; ++move) {
        const std::size_t axis = Cube::active_axis(row, random);
        row[axis] = cube.step_from(axis, row[axis], 0.01 * (attempt + 1), random);
      }
      cube.make_valid(row, random);
      Point point = cube.to_point(row);
      if (history_.is_available(point) && problem_.space.allows(point)) return point;
    }
    return std::nullopt;
  }

  // This point if it is untried, or else one that differs only in continuous or unbounded parameters.
  std::optional<Point> available_variant(Point point, TrialId id, Random& random) const {
    for (int attempt = 0; attempt < kRandomTries; ++attempt) {
      if (history_.is_available(point)) return point;
      const Point before = point;
      bool endless = false;
      for (std::size_t index = 0; index < point.size(); ++index) {
        const Parameter& parameter = problem_.space[index];
        if (parameter.count() || std::isnan(point[index])) continue;
        endless = true;
        // A normal on a grid soon runs out of likely values, so it reaches further with each attempt.
        const double reach = parameter.step * static_cast<double>(id + 1) * std::pow(2.0, (attempt - 48) / 4.0);
        point[index] = parameter.snap(parameter.from_unit(random.uniform()) + (reach * random.normal()));
      }
      if (!endless) break;
      point = problem_.space.is_plain() ? std::move(point) : made_valid(point, random).value_or(before);
      problem_.space.mask_inactive(point);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Point> made_valid(const Point& point, Random& random) const {
    const Space& space = problem_.space;
    const auto kept_or_drawn = [&](std::size_t index) {
      return std::isnan(point[index]) ? space[index].from_unit(random.uniform()) : point[index];
    };
    std::vector<bool> is_countable;
    for (const Parameter& parameter : space.parameters()) is_countable.push_back(parameter.count().has_value());
    return space.region().nearest(space.build(kept_or_drawn), random, is_countable);
  }

  std::string name_;
  SearchProblem problem_;
  History history_;
  Priors priors_;
  std::unique_ptr<Strategy> strategy_;
  GridWalk untried_;
};

}  // namespace

std::span<const ComponentSchema> searcher_schemas() {
  static const std::vector<ComponentSchema> schemas = transformed(algorithms(), [](const Algorithm& algorithm) {
    ComponentSchema schema = algorithm.schema;
    schema.options.push_back(flag_option("repeats", "allow parameters that a trial has had already"));
    return schema;
  });
  return schemas;
}

std::unique_ptr<Searcher> make_searcher(const Component& choice, const SearchProblem& problem) {
  if (auto staged = make_staged_searcher(choice, problem)) return staged;
  std::vector<std::string> names;
  for (const Algorithm& algorithm : algorithms()) {
    if (algorithm.schema.name == choice.name) {
      return std::make_unique<StrategySearcher>(algorithm, choice.options, problem);
    }
    names.push_back(algorithm.schema.name);
  }
  throw InputError("there is no searcher '" + choice.name + "' (choose from " + join(names, ", ") + ")");
}

}  // namespace trimtab
