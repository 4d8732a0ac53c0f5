#include <algorithm>
#include <cmath>
#include <map>

#include "search/initial_design.h"
#include "search/models/acquisition.h"
#include "search/models/gaussian_process.h"
#include "search/models/mixture.h"
#include "search/models/targets.h"
#include "search/models/transformed.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostSamples = 200;
constexpr double kInterval = 1.96;  // standard deviations in a 95% interval
constexpr double kOutlier = 2.33;
constexpr std::size_t kLeastForMixture = 12;
constexpr double kGoodShare = 0.34;
constexpr std::size_t kMixtureDraws = 128;
constexpr std::size_t kLeastForResampling = 50;
constexpr std::size_t kMostMeasurements = 3;
constexpr std::size_t kMostOutliers = 3;

// A point that Metis may propose, or a trial that it may measure again.
struct Candidate {
  Row row;
  Prediction prediction;
  std::optional<TrialId> repeat_of;
};

// The models and searches that go into one proposal.
class MetisModel {
 public:
  MetisModel(const History& history, Random& random) : history_(history), random_(random) {
    merge_repeats();
    kernel_ = GpKernel::fit(measured_);
    with_pending_ = measured_;
    const GaussianProcess process(measured_, kernel_);
    for (const TrialId id : history.latest_pending(kMostSamples / 2)) {
      with_pending_.add(history[id].row, process.predict(history[id].row).front().mean);
    }
  }

  // Where a model of these samples has its lowest mean. The row is empty if no point qualifies.
  [[nodiscard]] Candidate incumbent(const Samples& samples, bool only_available) {
    const GaussianProcess process(samples, kernel_);
    return optimum(
               process,
               {.anchors = lowest_rows(samples, 3), .random_starts = 32, .rounds = 3, .only_available = only_available},
               [](const Prediction& prediction) { return -prediction.mean; })
        .value_or(Candidate{});
  }

  [[nodiscard]] const Samples& with_pending() const { return with_pending_; }

  // The most uncertain point, the point that two Gaussian mixtures rate best, and suspected outliers.
  [[nodiscard]] std::vector<Candidate> candidates(bool resample) {
    const GaussianProcess process(with_pending_, kernel_);
    std::vector<Candidate> all;
    if (auto uncertain = optimum(process, {.rounds = 2}, [](const Prediction& prediction) { return prediction.sd; })) {
      all.push_back(std::move(*uncertain));
    }
    if (const auto row = measured_.size() >= kLeastForMixture ? likeliest_good() : std::nullopt) {
      all.push_back({.row = *row, .prediction = process.predict(*row).front()});
    }
    if (resample && measured_.size() >= kLeastForResampling) add_outliers(all);
    return all;
  }

  // The lowest mean that the model could have after this candidate's result, at either end of its interval.
  [[nodiscard]] double look_ahead(const Candidate& candidate) {
    double lowest = INFINITY;
    for (const double side : {-kInterval, kInterval}) {
      Samples extended = with_pending_;
      extended.add(candidate.row, candidate.prediction.mean + (side * candidate.prediction.sd));
      lowest = std::min(lowest, incumbent(extended, false).prediction.mean);
    }
    return lowest;
  }

 private:
  // Fills `measured_`, with several results at one point counted as their median.
  void merge_repeats() {
    const std::vector<TrialId> trials = history_.training_set(kMostSamples);
    const std::vector<double> targets = penalised_targets(history_, trials, draw_tradeoff(1, random_));
    std::map<std::uint64_t, std::size_t> places;
    std::vector<std::vector<double>> results;
    for (std::size_t index = 0; index < trials.size(); ++index) {
      const auto [place, added] = places.emplace(history_.key(history_[trials[index]].point), results.size());
      if (added) {
        first_trials_.push_back(trials[index]);
        results.emplace_back();
      }
      results[place->second].push_back(targets[index]);
    }
    std::vector<double> medians;
    for (std::vector<double>& own : results) {
      std::ranges::sort(own);
      medians.push_back((own[(own.size() - 1) / 2] + own[own.size() / 2]) / 2);
    }
    measured_ = samples_of(history_, first_trials_, std::move(medians));
  }

  std::optional<Candidate> optimum(const GaussianProcess& process, const AcquisitionSearch& search,
                                   double (*score)(const Prediction&)) {
    const auto acquisition = [&](std::span<const double> rows) { return transformed(process.predict(rows), score); };
    const auto row = maximize(history_, acquisition, search, random_);
    if (!row) return std::nullopt;
    return Candidate{.row = *row, .prediction = process.predict(*row).front()};
  }

  std::optional<Row> likeliest_good() {
    const std::vector<Row> rows = lowest_rows(measured_, measured_.size());
    const auto good_count = static_cast<std::size_t>(kGoodShare * static_cast<double>(rows.size()));
    const GaussianMixture good(history_.cube(), std::span(rows).first(good_count), random_);
    const GaussianMixture bad(history_.cube(), std::span(rows).subspan(good_count), random_);
    std::optional<Row> best;
    double best_ratio = -INFINITY;
    for (std::size_t draw = 0; draw < kMixtureDraws; ++draw) {
      Row row = good.sample(random_);
      const double ratio = good.log_density(row) - bad.log_density(row);
      if (ratio <= best_ratio || !history_.is_available(history_.cube().to_point(row))) continue;
      best_ratio = ratio;
      best = std::move(row);
    }
    return best;
  }

  // Adds the points whose result is far from its leave-one-out prediction, those predicted best first.
  void add_outliers(std::vector<Candidate>& all) const {
    const std::vector<Prediction> expected = GaussianProcess(measured_, kernel_).leave_one_out();
    std::vector<Candidate> outliers;
    for (std::size_t index = 0; index < expected.size(); ++index) {
      const Record& record = history_[first_trials_[index]];
      if (std::abs(measured_.targets[index] - expected[index].mean) <= kOutlier * expected[index].sd) continue;
      if (history_.uses(record.point) >= kMostMeasurements) continue;
      outliers.push_back({.row = record.row, .prediction = expected[index], .repeat_of = first_trials_[index]});
    }
    std::ranges::stable_sort(outliers, {}, [](const Candidate& outlier) { return outlier.prediction.mean; });
    outliers.resize(std::min(outliers.size(), kMostOutliers));
    all.insert(all.end(), outliers.begin(), outliers.end());
  }

  const History& history_;
  Random& random_;
  std::vector<TrialId> first_trials_;  // the first trial at each measured point
  Samples measured_;
  Samples with_pending_;  // `measured_`, and the pending trials at their predicted results
  GpKernel kernel_;
};

// Metis (Li et al. 2018): of a few candidates, the one whose result could lower the model's optimum the most.
class Metis final : public Strategy {
 public:
  explicit Metis(StrategySetup setup) : setup_(std::move(setup)), resample_(setup_.options.at("resample").is_true()) {}

  std::optional<Point> propose(TrialId id, Random& random) override {
    if (auto point = initial_point(setup_, id, random)) return point;
    MetisModel model(setup_.history, random);
    std::optional<Candidate> winner;
    if (random.chance(setup_.number("exploration"))) {
      double lowest = model.incumbent(model.with_pending(), false).prediction.mean - kLeastGain;
      for (Candidate& candidate : model.candidates(resample_)) {
        const double reachable = model.look_ahead(candidate);
        if (reachable >= lowest) continue;
        lowest = reachable;
        winner = std::move(candidate);
      }
    }
    if (!winner) winner = model.incumbent(model.with_pending(), true);
    if (winner->repeat_of) return setup_.history[*winner->repeat_of].point;
    return winner->row.empty() ? std::nullopt : std::optional(setup_.history.cube().to_point(winner->row));
  }

  [[nodiscard]] std::size_t allowed_uses() const override { return resample_ ? kMostMeasurements : 1; }

 private:
  // Smaller gains are within the error of the search for the lowest mean.
  static constexpr double kLeastGain = 1e-3;

  StrategySetup setup_;
  bool resample_;
};

}  // namespace

Algorithm metis_algorithm() {
  return {
      .schema = {.name = "metis",
                 .help = "a Gaussian process that looks one result ahead and can measure outliers again",
                 .options = {startup_option(10),
                             share_option("exploration", 0.9,
                                          "the chance of weighing candidates, instead of taking the model's optimum"),
                             flag_option("resample", "measure suspected outliers up to three times")}},
      .make = make_strategy<Metis>};
}

}  // namespace trimtab
