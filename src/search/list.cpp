#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

// Proposes the points that the user listed, in order.
class ListSearch final : public Strategy {
 public:
  explicit ListSearch(const StrategySetup& setup) : history_(setup.history) {
    const Space& space = history_.space();
    // Wide ints that differ only in their last digits share a point, so one point can stand for several entries.
    std::unordered_map<std::uint64_t, std::vector<Params>> listed_at;
    for (const Value& given : setup.options["points"].items()) {
      Random fill(setup.problem.seed, entries_.size());
      Params params;
      try {
        params = space.complete(given, &fill);
      } catch (const InputError& error) {
        throw InputError("point " + std::to_string(entries_.size() + 1) + " of the list: " + error.what());
      }
      const std::optional<Point> point = space.encode(params);
      require(point.has_value(), "completed parameters lie in the space");
      std::vector<Params>& listed = listed_at[history_.key(*point)];
      if (history_.repeats() || std::ranges::find(listed, params) == listed.end()) listed.push_back(params);
      entries_.push_back({.params = std::move(params), .point = *point, .allowed_uses = listed.size()});
    }
    if (entries_.empty()) throw InputError("the searcher 'list' needs 'points': a list of parameter sets to try");
  }

  std::optional<Point> propose(TrialId /*id*/, Random& /*random*/) override {
    for (; next_ < entries_.size(); ++next_) {
      if (history_.uses(entries_[next_].point) < entries_[next_].allowed_uses) return entries_[next_].point;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_fixed_plan() const override { return true; }
  [[nodiscard]] std::optional<Params> exact_params() const override { return entries_.at(next_).params; }

 private:
  struct Entry {
    Params params;
    Point point;
    std::size_t allowed_uses = 1;
  };

  const History& history_;
  std::vector<Entry> entries_;
  std::size_t next_ = 0;
};

}  // namespace

Algorithm list_algorithm() {
  const OptionSchema points = {
      .name = "points", .type = OptionSchema::Type::kPoints, .required = true, .help = "the parameter sets to try"};
  return {.schema = {.name = "list", .help = "given points, in order", .options = {points}, .several_objectives = true},
          .make = make_strategy<ListSearch>};
}

}  // namespace trimtab
