// Population-based bandits (Parker-Holder et al. 2020): PBT whose clones get their parameters from a Gaussian process
// of how much the members gained in each interval. Time is one of its inputs, so what worked long ago counts for less.
#include <algorithm>
#include <cmath>
#include <map>

#include "schedule/population.h"
#include "schedule/registry.h"
#include "search/models/gaussian_process.h"
#include "search/models/targets.h"
#include "search/models/transformed.h"

namespace trimtab::schedule {
namespace {

constexpr std::size_t kMostIntervals = 160;  // only the latest intervals are modelled, to bound the cost
constexpr std::size_t kFewestIntervals = 4;
constexpr std::size_t kCandidates = 256;
constexpr double kNearby = 0.1;  // the spread of candidates near the donor, as a share of each range

class Pb2 final : public Population {
 public:
  Pb2(const Value& options, const ScheduleProblem& problem) : Population("pb2", options, problem) {}

 private:
  // One member's training from one milestone to the next.
  struct Interval {
    TrialId trial = 0;
    double start = 0;
    double change = 0;  // the change in loss; infinite if the member diverged
  };

  // The intervals that ended at each decision step.
  using Rounds = std::map<std::int64_t, std::vector<Interval>>;

  [[nodiscard]] Params explore(TrialId donor, std::span<const Params> planned, Random& random) const override {
    std::vector<Params> candidates;
    candidates.reserve(kCandidates);
    for (std::size_t index = 0; index < kCandidates; ++index) {
      candidates.push_back(draw_from(member(donor).params, index % 2 == 1, random));
    }
    const Rounds rounds = latest_rounds();
    Samples samples = samples_from(rounds);
    if (samples.size() < kFewestIntervals) return candidates.front();

    // A clone starts at the donor's step, from one of the best losses.
    const double time = position_of(member(donor).milestones.back().round, rounds);
    const auto row_of_clone = [&](const Params& params) { return row_of(time, 0, params); };
    const double exploration = std::sqrt(0.2 + std::max(std::log(0.4 * static_cast<double>(samples.size())), 0.0));
    const GpKernel kernel = GpKernel::fit(samples);
    const GaussianProcess measured(samples, kernel);
    // The donor and the planned clones count as observed at their predicted means, which steers this clone elsewhere.
    const auto add_pending = [&](const Params& params) {
      const std::vector<double> row = row_of_clone(params);
      samples.add(row, measured.predict(row).front().mean);
    };
    add_pending(member(donor).params);
    std::ranges::for_each(planned, add_pending);

    std::vector<double> rows;
    for (const Params& candidate : candidates) std::ranges::copy(row_of_clone(candidate), std::back_inserter(rows));
    const std::vector<Prediction> predictions = GaussianProcess(samples, kernel).predict(rows);
    const auto lower_bound = [exploration](const Prediction& prediction) {
      return prediction.mean - (exploration * prediction.sd);
    };
    return candidates[static_cast<std::size_t>(std::ranges::min_element(predictions, {}, lower_bound) -
                                               predictions.begin())];
  }

  [[nodiscard]] Params draw_from(const Params& donor, bool nearby, Random& random) const {
    const auto change = [&](const Parameter& parameter, double coordinate) {
      if (!nearby) return parameter.from_unit(random.uniform());
      return parameter.from_unit(
          std::clamp(parameter.to_unit(coordinate) + (kNearby * random.normal()), 1e-3, 1 - 1e-3));
    };
    return derive(donor, change, random);
  }

  [[nodiscard]] Rounds latest_rounds() const {
    Rounds rounds;
    for (TrialId id = 0; id < std::ssize(members()); ++id) {
      const std::vector<Milestone>& milestones = member(id).milestones;
      const auto parent = history()[id].parent;
      if (milestones.empty()) continue;
      const Milestone* before = parent ? milestone_as_of(*parent, milestones.front().round - 1) : nullptr;
      for (const Milestone& milestone : milestones) {
        // Members of the first generation all start from a loss of 0.
        const double start = before != nullptr ? before->loss : 0;
        const double change = milestone.loss - start;
        if (std::isfinite(start))
          rounds[milestone.round].push_back({id, start, std::isnan(change) ? INFINITY : change});
        before = &milestone;
      }
    }
    std::size_t count = 0;
    auto first = rounds.end();
    while (first != rounds.begin() && count < kMostIntervals) {
      std::vector<Interval>& intervals = (--first)->second;
      intervals.resize(std::min(intervals.size(), kMostIntervals));
      count += intervals.size();
    }
    rounds.erase(rounds.begin(), first);
    return rounds;
  }

  // Gains shrink by orders of magnitude as training goes on, so each gain is ranked within its round.
  [[nodiscard]] Samples samples_from(const Rounds& rounds) const {
    Samples samples{.categories = {0, 0}};
    for (const Parameter& parameter : space().parameters()) {
      if (parameter.count() != 1) samples.categories.push_back(parameter.is_numeric() ? 0 : parameter.values.size());
    }
    for (const auto& [round, intervals] : rounds) {
      if (intervals.size() < 2) continue;
      const std::vector<double> starts = normal_scores(transformed(intervals, &Interval::start));
      const std::vector<double> changes = normal_scores(transformed(intervals, &Interval::change));
      for (std::size_t index = 0; index < intervals.size(); ++index) {
        const Params& params = member(intervals[index].trial).params;
        samples.add(row_of(position_of(round, rounds), normal_cdf(starts[index]), params), changes[index]);
      }
    }
    return samples;
  }

  [[nodiscard]] static double position_of(std::int64_t round, const Rounds& rounds) {
    const std::int64_t first = rounds.begin()->first;
    const auto span = static_cast<double>(std::max<std::int64_t>(rounds.rbegin()->first - first, 1));
    return std::max(static_cast<double>(round - first) / span, 0.0);
  }

  [[nodiscard]] std::vector<double> row_of(double time, double start, const Params& params) const {
    std::vector<double> row = {time, start};
    for (const Parameter& parameter : space().parameters()) {
      if (parameter.count() == 1) continue;
      const auto coordinate = parameter.from_value(params[parameter.name]);
      row.push_back(coordinate && parameter.is_numeric() ? parameter.to_unit(*coordinate) : coordinate.value_or(NAN));
    }
    return row;
  }
};

}  // namespace

SchedulerKind pb2_kind() {
  return {.schema = {.name = "pb2",
                     .help = "pbt whose clones get the parameters that a model of recent gains favours",
                     .options = Population::with_shared_options({})},
          .make = construct<Pb2>};
}

}  // namespace trimtab::schedule
