// Hyperband (Li et al. 2018) and BOHB (Falkner et al. 2018), with the budget as a parameter of the trial.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/error.h"
#include "core/expression.h"
#include "core/json.h"
#include "core/region.h"
#include "core/text.h"
#include "search/staged.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

constexpr double kRoundingGuard = 1e-6;

std::optional<Point> draw_with_budget(const Space& space, std::size_t index, const Value& budget, Random& random) {
  Point given(space.size(), NAN);
  given[index] = space[index].from_value(budget).value_or(0);
  return space.region().complete(given, random);
}

// The budgets that the rules allow, in rising order.
Value::List budgets_in(const Space& space, const std::string& name) {
  const auto index = space.index_of(name);
  Value::List budgets = index && !space[*index].is_conditional() ? space[*index].values : Value::List();
  if (budgets.empty() || !std::ranges::all_of(budgets, &Value::is_number)) {
    throw InputError(printable(fmt::format(
        "the searcher 'brackets' needs '{0}' in the space, as a list of the rungs' budgets: write {0}: [1, 3, 9, 27]",
        name)));
  }
  std::ranges::sort(budgets, {}, &Value::as_number);
  if (space.rules().empty()) return budgets;
  std::erase_if(budgets, [&](const Value& budget) {
    Random random(0);
    return !draw_with_budget(space, *index, budget, random);
  });
  return budgets;
}

// Makes the searcher that chooses the parameters other than the budget, under the rules that do not name it.
std::unique_ptr<Searcher> make_sampler(const Value& options, SearchProblem problem) {
  std::vector<Parameter> others = problem.space.parameters();
  std::erase_if(others, [&options](const Parameter& one) { return options["budget"] == one.name; });
  const auto budget = problem.space.index_of(options["budget"].as_string());
  std::vector<std::string> rules;
  for (std::size_t rule = 0; rule < problem.space.rules().size(); ++rule) {
    if (std::ranges::count(problem.space.rule(rule).parameters, budget) == 0)
      rules.push_back(problem.space.rules()[rule]);
  }
  problem.space = Space(std::move(others), std::move(rules));
  problem.scheduler = {"bohb", options};
  return make_searcher({.name = options["model"].is_true() ? "auto" : "random"}, problem);
}

class Brackets final : public StagedSearcher {
 public:
  Brackets(const Value& options, const SearchProblem& problem)
      : problem_(problem),
        parameter_(options["budget"].as_string()),
        budgets_(budgets_in(problem.space, parameter_)),
        factor_(options["reduction_factor"].as_number()),
        serial_(options["serial"].is_true()),
        sampler_(make_sampler(options, problem)) {
    open_bracket();
  }

  void observe(const Observation& trial) override {
    StagedSearcher::observe(trial);
    sampler_->observe(trial);
    const auto rung = std::ranges::find(budgets_, trial.params[parameter_]);
    if (!trial.losses.empty() && rung != budgets_.end())
      sampler_->progress({.trial = trial.id, .step = rung - budgets_.begin() + 1, .loss = trial.losses.front()});
  }

  Proposal propose(TrialId id) override {
    std::int64_t awaited = 0;
    for (const Bracket& bracket : brackets_) {
      if (Proposal next = promotion_in(bracket, awaited); next.params) return next;
    }
    const Bracket& newest = brackets_.back();
    if (serial_ && newest.rungs.front().empty() && awaited > 0)
      return {.reason = fmt::format("brackets: the next rung waits for {} to end", count_of(awaited, "trial"))};
    // A space that is used up is drawn from again, since a new bracket starts at another budget.
    Random random(problem_.seed, static_cast<std::uint64_t>(id));
    Params params = sampler_->suggest(id).value_or(problem_.space.decode(problem_.space.sample(random)));
    params.set(parameter_, budgets_[newest.first_budget]);
    if (!problem_.space.broken_rule(params).empty()) params = allowed_instead(params, random);
    return {.params = std::move(params),
            .reason = fmt::format("brackets: one of the {} that start bracket {}", count_of(newest.size, "trial"),
                                  brackets_.size())};
  }

  [[nodiscard]] std::string describe() const override { return "brackets"; }

 private:
  // One run of successive halving, with the trials of each rung.
  struct Bracket {
    std::size_t first_budget = 0;
    std::int64_t size = 0;
    std::vector<std::vector<TrialId>> rungs;
  };

  // Parameters with the same budget that the rules allow.
  [[nodiscard]] Params allowed_instead(const Params& params, Random& random) const {
    const Space& space = problem_.space;
    const auto point = draw_with_budget(space, space.index_of(parameter_).value_or(0), params[parameter_], random);
    return space.decode(point ? *point : space.sample(random));
  }

  [[nodiscard]] Params with_budget(TrialId id, std::size_t budget) const {
    Params params = trial(id).params;
    params.set(parameter_, budgets_[budget]);
    return params;
  }

  void open_bracket() {
    const std::size_t first = brackets_.size() % budgets_.size();
    const auto rungs = static_cast<double>(budgets_.size() - first);
    const double size = static_cast<double>(budgets_.size()) * std::pow(factor_, rungs - 1) / rungs;
    brackets_.push_back({first, std::llround(std::ceil(std::min(size, 1e15) - kRoundingGuard)), {}});
    brackets_.back().rungs.resize(budgets_.size() - first);
  }

  void admit(const Observation& trial) override {
    if (const auto below = trial.parent ? places_.find(*trial.parent) : places_.end(); below != places_.end()) {
      promoted_.insert(below->first);
      const auto [bracket, rung] = below->second;
      if (rung + 1 < brackets_[bracket].rungs.size()) add_to_rung(trial.id, bracket, rung + 1);
    } else if (trial.params[parameter_] == budgets_[brackets_.back().first_budget]) {
      add_to_rung(trial.id, brackets_.size() - 1, 0);
      if (std::ssize(brackets_.back().rungs.front()) == brackets_.back().size) open_bracket();
    }
  }

  void add_to_rung(TrialId id, std::size_t bracket, std::size_t rung) {
    brackets_[bracket].rungs[rung].push_back(id);
    places_[id] = {bracket, rung};
  }

  // The bracket's next promotion, if a rung is complete. Adds the bracket's unfinished trials to `awaited`.
  [[nodiscard]] Proposal promotion_in(const Bracket& bracket, std::int64_t& awaited) const {
    if (std::ssize(bracket.rungs.front()) < bracket.size) return {};
    for (std::size_t rung = 0; rung < bracket.rungs.size(); ++rung) {
      const std::int64_t live = count_live(bracket.rungs[rung]);
      awaited += live;
      if (live > 0 || rung + 1 == bracket.rungs.size()) break;
      const double share = static_cast<double>(bracket.size) / std::pow(factor_, static_cast<double>(rung + 1));
      const auto quota = static_cast<std::size_t>(std::max(share + kRoundingGuard, 1.0));
      if (bracket.rungs[rung + 1].size() >= quota) continue;
      const std::size_t next_budget = bracket.first_budget + rung + 1;
      std::vector<TrialId> order = ranked(bracket.rungs[rung]);
      if (!problem_.space.rules().empty())
        std::erase_if(order,
                      [&](TrialId id) { return !problem_.space.broken_rule(with_budget(id, next_budget)).empty(); });
      for (std::size_t place = 0; place < std::min(quota, order.size()); ++place) {
        const TrialId winner = order[place];
        if (promoted_.contains(winner) || std::isnan(loss_of(winner))) continue;
        return {with_budget(winner, next_budget),
                fmt::format(
                    "brackets: continues trial {}, which ranks {} of {} at budget {}, where the top {} may continue",
                    winner, place + 1, order.size(), to_text(budgets_[bracket.first_budget + rung]), quota),
                winner, winner};
      }
    }
    return {};
  }

  SearchProblem problem_;
  std::string parameter_;
  Value::List budgets_;  // in rising order
  double factor_;
  bool serial_;
  std::unique_ptr<Searcher> sampler_;
  std::vector<Bracket> brackets_;                                  // the last one is being filled
  std::map<TrialId, std::pair<std::size_t, std::size_t>> places_;  // each member's bracket and rung
  std::set<TrialId> promoted_;
};

}  // namespace

ComponentSchema brackets_schema() {
  return {.name = "brackets",
          .help = "Hyperband for a program that takes its budget as a parameter",
          .options = {{.name = "budget",
                       .type = OptionSchema::Type::kText,
                       .required = true,
                       .help = "the parameter that lists the rungs' budgets"},
                      number_option("reduction_factor", 3, 1.1, 1000, "one trial in this many goes on from each rung"),
                      flag_option("serial", "open no bracket before the last one has ended"),
                      flag_option("model", "choose the parameters by BOHB's model, not at random"),
                      share_option("good_share", {}, "with the model: the share of trials that count as good"),
                      share_option("random_share", {}, "with the model: the share of trials that are random"),
                      count_option("candidates", {}, 1, "with the model: points compared for each suggestion")}};
}

std::unique_ptr<Searcher> make_brackets(const Value& options, const SearchProblem& problem) {
  return std::make_unique<Brackets>(options, problem);
}

}  // namespace trimtab
