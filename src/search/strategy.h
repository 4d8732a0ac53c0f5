#pragma once
#include <memory>
#include <optional>
#include <string>

#include "search/history.h"
#include "search/option_schemas.h"
#include "search/priors.h"
#include "search/searcher.h"

namespace trimtab {

// The part of a searcher that differs between algorithms. The history, the ban on duplicates and the end of a
// finite space are common to all, in searcher.cpp.
//
// A proposal must follow from the history and `random` alone, so that a rebuilt searcher proposes the same.
// Anything else that a strategy keeps is a cache.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // Nullopt asks for a random point, as before there are results. A point that was already tried is replaced by an
  // untried one nearby. The space has at least one axis, unless the strategy is a fixed plan.
  [[nodiscard]] virtual std::optional<Point> propose(TrialId id, Random& random) = 0;

  // True for a strategy such as a grid: its points are used as they are, and nullopt means that it has ended.
  [[nodiscard]] virtual bool is_fixed_plan() const { return false; }

  // How many trials may share a proposed point. Above 1 only for a strategy that measures points again on purpose.
  [[nodiscard]] virtual std::size_t allowed_uses() const { return 1; }

  // True for a strategy whose model consults the priors. Any other gets more of the sources' best points to start with.
  [[nodiscard]] virtual bool uses_priors() const { return false; }

  virtual void progress(const Progress& /*report*/) {}

  // The parameters of the last proposed point, if the strategy knows them more exactly than a Point can hold.
  [[nodiscard]] virtual std::optional<Params> exact_params() const { return std::nullopt; }

  // For a strategy that switches between others, the one in use.
  [[nodiscard]] virtual std::string current() const { return {}; }
};

// What a strategy is made from. The history, the problem and the priors outlive the strategy.
struct StrategySetup {
  const History& history;
  const SearchProblem& problem;
  const Priors& priors;
  Value options;  // with the defaults filled in

  // Reads a count_option. `otherwise` is for an option without a fixed default.
  [[nodiscard]] std::size_t count(std::string_view option, std::size_t otherwise = 0) const {
    return static_cast<std::size_t>(options.at(option).maybe_int().value_or(otherwise));
  }
  [[nodiscard]] double number(std::string_view option) const { return options.at(option).as_number(); }
};

// A strategy that keeps nothing between proposals, and so is written as one function.
template <std::optional<Point> (*Propose)(const StrategySetup&, TrialId, Random&), bool UsesPriors = false>
class Stateless final : public Strategy {
 public:
  explicit Stateless(StrategySetup setup) : setup_(std::move(setup)) {}
  std::optional<Point> propose(TrialId id, Random& random) override { return Propose(setup_, id, random); }
  [[nodiscard]] bool uses_priors() const override { return UsesPriors; }

 private:
  StrategySetup setup_;
};

// A searcher that users can name: its schema and its factory. searcher.cpp lists them all.
struct Algorithm {
  ComponentSchema schema;
  std::unique_ptr<Strategy> (*make)(const StrategySetup&) = nullptr;

  // Makes the strategy for use inside another one, with default options.
  [[nodiscard]] std::unique_ptr<Strategy> make_within(const StrategySetup& outer) const {
    return make({.history = outer.history,
                 .problem = outer.problem,
                 .priors = outer.priors,
                 .options = schema.with_defaults({})});
  }
};

template <typename Kind>
std::unique_ptr<Strategy> make_strategy(const StrategySetup& setup) {
  return std::make_unique<Kind>(setup);
}

// Each is defined in the file of its name.
Algorithm anneal_algorithm();
Algorithm auto_algorithm();
Algorithm cmaes_algorithm();
Algorithm evolution_algorithm();
Algorithm gp_algorithm();
Algorithm grid_algorithm();
Algorithm list_algorithm();
Algorithm metis_algorithm();
Algorithm nsga2_algorithm();
Algorithm random_algorithm();
Algorithm smac_algorithm();
Algorithm sobol_algorithm();
Algorithm tpe_algorithm();

// What `auto` uses under the scheduler `bohb`.
std::unique_ptr<Strategy> make_bohb(const StrategySetup& setup);

}  // namespace trimtab
