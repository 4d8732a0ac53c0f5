#include <algorithm>
#include <cmath>

#include "schedule/population.h"
#include "schedule/registry.h"

namespace trimtab::schedule {
namespace {

// A donor at its bounds often comes back unchanged, and a clone that equals it explores nothing.
constexpr int kTriesToDiffer = 8;

// PBT (Jaderberg et al. 2017): a clone perturbs each of its donor's parameters, or now and then resamples one.
class Pbt final : public Population {
 public:
  Pbt(const Value& options, const ScheduleProblem& problem)
      : Population("pbt", options, problem),
        resample_(options["resample"].as_number()),
        perturb_(options["perturb"].as_number()) {}

 private:
  [[nodiscard]] Params explore(TrialId donor, std::span<const Params> /*planned*/, Random& random) const override {
    const auto mutate = [&](const Parameter& parameter, double coordinate) {
      if (random.chance(resample_)) return parameter.from_unit(random.uniform());
      return coordinate + (perturbation(parameter, coordinate) * (random.chance(0.5) ? 1 : -1));
    };
    const Params& original = member(donor).params;
    Params params = original;
    for (int tries = 0; tries < kTriesToDiffer && params == original; ++tries) {
      params = derive(original, mutate, random);
    }
    return params;
  }

  // The size of a perturbation: a share of the value, as in the paper. It is a share of the range where that is
  // narrower, or where scaling could never move the value off 0 or across it. On a grid it is at least one step.
  [[nodiscard]] double perturbation(const Parameter& parameter, double coordinate) const {
    if (perturb_ == 0) return 0;
    if (!parameter.is_numeric()) return 1;
    double scale = parameter.log ? coordinate : parameter.sd;
    if (parameter.kind != Parameter::Kind::kNormal) {
      const double range = parameter.high - parameter.low;
      const bool scalable = coordinate != 0 && (parameter.low >= 0 || parameter.high <= 0);
      scale = scalable ? std::min(std::abs(coordinate), range) : range;
    }
    return std::max(perturb_ * scale, parameter.spacing());
  }

  double resample_;
  double perturb_;
};

}  // namespace

SchedulerKind pbt_kind() {
  return {.schema = {.name = "pbt",
                     .help = "population-based training: the worst trials go on from mutated copies of the best",
                     .options = Population::with_shared_options(
                         {number_option("perturb", 0.2, 0, 0.99, "a value is scaled by 1 plus or minus this"),
                          number_option("resample", 0.25, 0, 1, "the chance that it is drawn afresh instead")})},
          .make = construct<Pbt>};
}

}  // namespace trimtab::schedule
