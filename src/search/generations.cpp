// Population-based training (Jaderberg et al. 2017), with each generation of each member as a trial.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/region.h"
#include "core/text.h"
#include "search/models/transformed.h"
#include "search/staged.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

class Generations final : public StagedSearcher {
 public:
  Generations(const Value& options, const SearchProblem& problem)
      : space_(problem.space),
        seed_(problem.seed),
        size_(static_cast<std::size_t>(options["population"].as_int())),
        fraction_(options["fraction"].as_number()),
        perturb_(options["perturb"].as_number()),
        resample_(options["resample"].as_number()) {}

  Proposal propose(TrialId id) override {
    Random random(seed_, static_cast<std::uint64_t>(id));
    if (members_.size() < size_) {
      return {.params = space_.decode(space_.sample(random)),
              .reason = fmt::format("generations: member {} of the first generation", members_.size())};
    }
    const auto behind = std::ranges::min_element(members_, {}, &std::vector<TrialId>::size);
    const std::size_t done = behind->size();
    std::vector<TrialId> generation = transformed(members_, [done](const auto& member) { return member[done - 1]; });
    if (const std::int64_t live = count_live(generation); live > 0)
      return {.reason = fmt::format("generations: the next generation waits for {} to end", count_of(live, "trial"))};
    return successor_of(behind->back(), ranked(std::move(generation)), random);
  }

  [[nodiscard]] std::string describe() const override { return "generations"; }

 private:
  void admit(const Observation& trial) override {
    const auto member =
        std::ranges::find(members_, trial.replaces, [](const auto& trials) { return std::optional(trials.back()); });
    if (member != members_.end()) {
      member->push_back(trial.id);
    } else if (members_.size() < size_) {
      members_.push_back({trial.id});
    }
  }

  // A member without a result is replaced wherever it ranks.
  [[nodiscard]] Proposal successor_of(TrialId own, const std::vector<TrialId>& order, Random& random) const {
    const auto cut = static_cast<std::size_t>(std::ceil((fraction_ * static_cast<double>(size_)) - 1e-9));
    const auto place = static_cast<std::size_t>(std::ranges::find(order, own) - order.begin());
    const std::string rank_text = fmt::format("generations: trial {} ranks {} of {} members", own, place + 1, size_);
    const auto with_results =
        static_cast<std::size_t>(std::ranges::count_if(order, [this](TrialId id) { return !std::isnan(loss_of(id)); }));
    if (with_results == 0) {
      return {space_.decode(space_.sample(random)),
              fmt::format("generations: trial {} and all others had no result, so new parameters are drawn", own), own,
              own};
    }
    if (place < std::min(size_ - cut, with_results)) {
      const std::string broken = space_.broken_rule(trial(own).params);
      if (broken.empty()) return {trial(own).params, rank_text + ", so this trial continues it", own, own};
      return {explore(trial(own).params, random),
              fmt::format("{}, but {}, so this trial continues it with other values", rank_text, broken), own, own};
    }
    const TrialId donor = order[random.below(std::clamp<std::size_t>(cut, 1, with_results))];
    return {explore(trial(donor).params, random),
            fmt::format("{}, so a copy of trial {} replaces it", rank_text, donor), donor, own};
  }

  [[nodiscard]] Params explore(const Params& donor, Random& random) const {
    const Point point = space_.build([&](std::size_t index) {
      const Parameter& parameter = space_[index];
      const auto inherited = parameter.from_value(donor[parameter.name]);
      return !inherited || random.chance(resample_)
                 ? parameter.from_unit(random.uniform())
                 : parameter.snap(perturbed(parameter, *inherited, random.chance(0.5) ? 1 : -1));
    });
    return space_.decode(space_.allows(point) ? point : space_.region().nearest(point, random).value_or(point));
  }

  // Perturbs a coordinate: by one place in a list or on a grid, or else by a share of the range or standard deviation.
  [[nodiscard]] double perturbed(const Parameter& parameter, double coordinate, double direction) const {
    if (!parameter.is_numeric()) return coordinate + direction;
    if (parameter.spacing() > 0) return coordinate + (direction * parameter.spacing());
    double width = parameter.log ? std::log(parameter.high / parameter.low) : parameter.high - parameter.low;
    if (parameter.kind == Parameter::Kind::kNormal) width = parameter.sd;
    const double step = direction * perturb_ * width;
    return parameter.log ? coordinate * std::exp(step) : coordinate + step;
  }

  Space space_;
  std::uint64_t seed_;
  std::size_t size_;
  double fraction_;
  double perturb_;
  double resample_;
  std::vector<std::vector<TrialId>> members_;  // each member's trials, by generation
};

}  // namespace

ComponentSchema generations_schema() {
  return {.name = "generations",
          .help = "population-based training for a program that trains one generation and exits",
          .options = {count_option("population", 8, 2, "how many members there are"),
                      number_option("fraction", 0.2, 0, 0.5, "this share of the worst copies this share of the best"),
                      number_option("perturb", 0.2, 0, 100, "a copied value moves by this share of its range"),
                      share_option("resample", 0.25, "the chance that it is drawn afresh instead")}};
}

std::unique_ptr<Searcher> make_generations(const Value& options, const SearchProblem& problem) {
  return std::make_unique<Generations>(options, problem);
}

}  // namespace trimtab
