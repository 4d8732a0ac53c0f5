#include <algorithm>

#include "core/error.h"
#include "search/grid_walk.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

// Grid search: every combination of the parameters' values, in order.
class GridSearch final : public Strategy {
 public:
  explicit GridSearch(const StrategySetup& setup)
      : history_(setup.history), walk_(history_.space(), setup.count("points")) {
    if (walk_.done())
      throw InputError("the rules allow no point of the grid: raise the searcher's 'points', or choose another one");
  }

  // Proposes the first of the least used points. Uses only grow, so points already passed need no second look.
  std::optional<Point> propose(TrialId /*id*/, Random& /*random*/) override {
    while (true) {
      for (; !walk_.done(); walk_.advance()) {
        if (history_.uses(walk_.point()) <= rounds_done_) return walk_.point();
      }
      if (!history_.repeats()) return std::nullopt;
      ++rounds_done_;
      walk_.restart();
    }
  }

  [[nodiscard]] bool is_fixed_plan() const override { return true; }

 private:
  const History& history_;
  GridWalk walk_;
  std::size_t rounds_done_ = 0;
};

// Halves the gaps on every numeric axis with each pass, in quantiles: 1/2; then 1/4 and 3/4; then the eighths.
class RefiningGrid final : public Strategy {
 public:
  explicit RefiningGrid(const StrategySetup& setup) : history_(setup.history) { begin_pass(); }

  std::optional<Point> propose(TrialId /*id*/, Random& /*random*/) override {
    do {
      for (; !walk_->done(); walk_->advance()) {
        Point point = history_.space().encode(pass_.decode(walk_->point())).value_or(Point());
        if (!point.empty() && history_.uses(point) == 0) return point;
      }
    } while (begin_pass());
    return std::nullopt;
  }

  [[nodiscard]] bool is_fixed_plan() const override { return true; }

 private:
  // A quantised normal has endless values, so its refinement stops at this many quantiles.
  static constexpr std::uint64_t kMostQuantiles = 4096;
  // Rules may allow none of a range's quantiles, however many there are.
  static constexpr std::uint64_t kMostPartsUnderRules = 1U << 16U;

  // Starts the next, finer pass. False when the last pass already had every value.
  bool begin_pass() {
    if (is_finest_ || (parts_ >= kMostPartsUnderRules && !history_.space().rules().empty())) return false;
    is_finest_ = true;
    parts_ *= 2;
    std::vector<Parameter> axes = history_.space().parameters();
    for (Parameter& axis : axes) {
      const auto count = axis.count();
      if (count && (axis.kind != Parameter::Kind::kFloat || *count < parts_)) continue;
      const std::uint64_t parts = !count && axis.step > 0 ? std::min(parts_, kMostQuantiles) : parts_;
      is_finest_ = is_finest_ && parts < parts_;
      if (!axis.share_of.empty()) continue;
      for (std::uint64_t part = 1; part < parts; ++part) {
        const Value value = axis.to_value(axis.from_unit(static_cast<double>(part) / static_cast<double>(parts)));
        if (axis.values.empty() || axis.values.back() != value) axis.values.push_back(value);
      }
      axis.kind = Parameter::Kind::kChoice;
    }
    pass_ = Space(std::move(axes), history_.space().rules());
    walk_.emplace(pass_, parts_ + 1);
    return true;
  }

  const History& history_;
  Space pass_;  // the space of this pass, in which each refined axis but a share is a choice
  std::optional<GridWalk> walk_;
  std::uint64_t parts_ = 1;
  bool is_finest_ = false;
};

std::unique_ptr<Strategy> make_grid(const StrategySetup& setup) {
  return (setup.options["refine"].is_true() ? make_strategy<RefiningGrid> : make_strategy<GridSearch>)(setup);
}

}  // namespace

Algorithm grid_algorithm() {
  return {.schema = {.name = "grid",
                     .help = "every combination, in order",
                     .options = {count_option("points", 5, 1, "how many values a continuous parameter takes"),
                                 flag_option("refine", "in place of those, ever finer passes from the median on")},
                     .several_objectives = true},
          .make = make_grid};
}

}  // namespace trimtab
