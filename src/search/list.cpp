#include <unordered_map>

#include "core/error.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

class ListSearch final : public Strategy {
 public:
  explicit ListSearch(const StrategySetup& setup) : history_(setup.history) {
    const Space& space = history_.space();
    std::unordered_map<std::uint64_t, std::size_t> mentions;
    for (const Value& given : setup.options["points"].items()) {
      Random fill(setup.problem.seed, entries_.size());
      Point point;
      try {
        point = space.encode(space.complete(given, &fill)).value_or(point);
      } catch (const InputError& error) {
        throw InputError("point " + std::to_string(entries_.size() + 1) + " of the list: " + error.what());
      }
      require(point.size() == space.size(), "completed parameters lie in the space");
      const std::size_t earlier = mentions[history_.key(point)]++;
      entries_.push_back({.point = std::move(point), .allowed_uses = history_.repeats() ? earlier + 1 : 1});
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

 private:
  struct Entry {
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
