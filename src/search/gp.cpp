// Bayesian optimisation: log expected improvement (Ament et al. 2023) on a Gaussian process, times the probability that
// each constraint holds (Gardner et al. 2014).
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <memory>

#include "search/batches.h"
#include "search/initial_design.h"
#include "search/models/acquisition.h"
#include "search/models/candidate_pool.h"
#include "search/models/gaussian_process.h"
#include "search/models/targets.h"
#include "search/models/transformed.h"

namespace trimtab {
namespace {

// These bound the cost of a suggestion.
constexpr std::size_t kMostSamples = 400;
constexpr std::size_t kMostFitted = 200;
constexpr std::size_t kMostPending = 128;
// Sources make each candidate dearer, and also show where to look.
constexpr std::size_t kRandomStartsWithSources = 64;
constexpr std::size_t kRoundsWithSources = 4;
// So many of the sources' best points are tried in all, if the sources are still trusted after the centre.
constexpr std::size_t kLaterStartingPoints = 4;

// The penalties are in standard deviations of the prediction.
constexpr double kEdgePenaltyUnderNoise = 1.2;
constexpr double kPendingPessimism = 0.5;
// In standard deviations of a constraint's noise.
constexpr double kConstraintMargin = 2;

// With enough results, some suggestions double the uncertainty.
constexpr double kExplorationShare = 0.3;
constexpr std::size_t kResultsBeforeExploration = 16;

// A fitted kernel is overconfident, and would keep the search at the first local optimum. So each suggestion draws its
// length scales around the fitted ones, and may widen the uncertainty.
struct ModelSettings {
  KernelPriors kernel;
  LossWarp warp;
  double edge_penalty = 0.6;
  double length_scale_spread = 0.4;
  double widening = 1;
};

// Trials that run once and to their end bear a bolder model. With races or early stopping it gained nothing.
ModelSettings settings_for(const SearchProblem& problem) {
  if (problem.is_noisy || problem.scheduler.name != "none") return {};
  return {.kernel = kSearchPriors,
          .warp = {.bend = 0.5, .tail = 1.1},
          .edge_penalty = 1,
          .length_scale_spread = 0.2,
          .widening = 1.2};
}

// Fits a kernel, or returns the last one if the samples have not changed.
class KernelCache {
 public:
  const GpKernel& fit(Samples samples, const KernelPriors& expected) {
    const auto same_bits = [](double one, double other) {
      return std::bit_cast<std::uint64_t>(one) == std::bit_cast<std::uint64_t>(other);
    };
    if (kernel_.length_scales.empty() || samples.targets != samples_.targets || samples.runs != samples_.runs ||
        !std::ranges::equal(samples.rows, samples_.rows, same_bits)) {
      kernel_ = GpKernel::fit(samples, expected);
      samples_ = std::move(samples);
    }
    return kernel_;
  }

 private:
  Samples samples_;
  GpKernel kernel_;
};

// How close a row is to the bounds: 1 for each axis at an end, and almost 0 in the inner two thirds. Users choose no
// bounds for shares, so those do not count.
double edge_closeness(const Cube& cube, std::span<const double> row) {
  double sum = 0;
  for (std::size_t axis = 0; axis < row.size(); ++axis) {
    if (std::isnan(row[axis]) || cube.categories()[axis] > 0 || cube.shares_with(axis) != nullptr) continue;
    const double square = 4 * (row[axis] - 0.5) * (row[axis] - 0.5);
    sum += (square * square) * (square * square);
  }
  return sum;
}

// 0.001 for 0.0010000000000000002.
double without_rounding_error(double number) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), number, std::chars_format::scientific, 13).ptr;
  std::from_chars(digits.begin(), end, number);
  return number;
}

// The result assumed for a pending trial. It is a little worse than predicted, which leaves little to gain nearby.
double assumed_target(const Prediction& expected, double best) {
  return std::max(expected.mean, best) + (kPendingPessimism * expected.sd);
}

// A model of how far a constraint is broken. Points count as feasible below `bound`.
struct ConstraintModel {
  GaussianProcess process;
  double bound = 0;
};

// The fitted models of the loss and the constraints, and the acquisition function on them.
struct Surrogate {
  GaussianProcess loss;
  std::vector<ConstraintModel> constraint_models;
  double best = 0;
  double sd_factor = 1;
  AcquisitionSearch search;
  double edge_penalty = 0;
  const Priors* priors = nullptr;

  [[nodiscard]] double improvement(Prediction prediction, double edge) const {
    // Uncertainty is highest in the corners, but users centre their bounds on what they expect, so edges are penalised.
    prediction.mean += edge_penalty * prediction.sd * edge;
    prediction.sd *= sd_factor;
    return log_expected_improvement(prediction, best);
  }

  // Adds the terms that do not depend on the model of the loss: the priors' favour, and the chance of being feasible.
  void add_weights(std::vector<double>& scores, std::span<const double> rows) const {
    priors->add_log_weights(scores, rows);
    for (const ConstraintModel& model : constraint_models) {
      const std::vector<Prediction> violations = model.process.predict(rows);
      for (std::size_t index = 0; index < scores.size(); ++index)
        scores[index] += log_chance_below(violations[index], model.bound);
    }
  }

  [[nodiscard]] std::vector<double> scores(const Cube& cube, std::span<const double> rows) const {
    std::vector<double> all;
    for (const Prediction& prediction : loss.predict(rows))
      all.push_back(improvement(prediction, edge_closeness(cube, rows.subspan(all.size() * cube.size(), cube.size()))));
    add_weights(all, rows);
    return all;
  }
};

// Serves a batch of suggestions from the rows that one search scored. Each suggestion takes the best row, given the
// results assumed for the batch's earlier trials.
class GpBatch {
 public:
  GpBatch(const History& history, Surrogate surrogate, Random& random)
      : history_(history), surrogate_(std::move(surrogate)), pool_(surrogate_.loss) {
    // The search must not depend on which points are taken, since a rebuilt searcher repeats it in mid-batch.
    surrogate_.search.only_available = false;
    maximize(history, [this](std::span<const double> rows) { return add_candidates(rows); }, surrogate_.search, random);
  }
  GpBatch(const GpBatch&) = delete;
  GpBatch& operator=(const GpBatch&) = delete;

  // False once a trial that the batch counts as pending has ended.
  [[nodiscard]] bool can_serve(std::span<const TrialId> running) const {
    return running.size() >= running_.size() && std::ranges::equal(running.first(running_.size()), running_);
  }

  // `running` are the pending trials of this batch. Nullopt when all of the batch's rows are taken.
  std::optional<Point> propose(std::span<const TrialId> running) {
    for (const TrialId id : running.subspan(running_.size())) {
      pool_.add_sample(history_[id].row,
                       [this](const Prediction& expected) { return assumed_target(expected, surrogate_.best); });
      running_.push_back(id);
    }
    std::optional<Point> chosen;
    double highest = -std::numeric_limits<double>::infinity();
    const std::vector<Prediction> predictions = pool_.predictions();
    // Later rows tend to score higher, so going backwards converts few rows to points.
    for (std::size_t index = predictions.size(); index-- > 0;) {
      const double score = surrogate_.improvement(predictions[index], edges_[index]) + weights_[index];
      if (std::isnan(score) || score <= highest) continue;
      Point point = history_.cube().to_point(row(index));
      if (!history_.is_available(point)) continue;
      chosen = std::move(point);
      highest = score;
    }
    return chosen;
  }

 private:
  // Adds rows to the pool, and returns their scores.
  std::vector<double> add_candidates(std::span<const double> rows) {
    rows_.insert(rows_.end(), rows.begin(), rows.end());
    const std::vector<Prediction> predictions = pool_.add_candidates(rows);
    std::vector<double> scores(predictions.size());
    surrogate_.add_weights(scores, rows);
    weights_.insert(weights_.end(), scores.begin(), scores.end());
    for (std::size_t index = 0; index < scores.size(); ++index) {
      edges_.push_back(edge_closeness(history_.cube(), row(edges_.size())));
      scores[index] += surrogate_.improvement(predictions[index], edges_.back());
    }
    return scores;
  }

  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return std::span(rows_).subspan(index * history_.cube().size(), history_.cube().size());
  }

  const History& history_;
  Surrogate surrogate_;
  std::vector<double> rows_;
  CandidatePool pool_;
  std::vector<double> weights_;
  std::vector<double> edges_;
  std::vector<TrialId> running_;
};

class Gp final : public Strategy {
 public:
  explicit Gp(const StrategySetup& setup)
      : setup_(setup),
        settings_(settings_for(setup.problem)),
        history_(setup.history),
        cube_(history_.cube()),
        constraint_kernels_(history_.constraints()) {}

  std::optional<Point> propose(TrialId id, Random& random) override {
    if (id == 0) return centre(random);
    // The centre shows whether the priors' first points are better than a cold start's.
    if (id == (setup_.problem.sources.empty() ? 1 : 2) && setup_.priors.have_influence()) return centre(random);
    if (auto point = setup_.priors.starting_point(kLaterStartingPoints)) return point;
    if (auto point = guided_initial_point(setup_, id, random)) return point;

    const std::span<const TrialId> pending = history_.latest_pending(std::numeric_limits<std::size_t>::max());
    if (const auto start = batch_start(pending.size())) {
      if (auto point = propose_in_batch(pending.first(*start), pending.subspan(*start))) return point;
    }
    const Surrogate surrogate = surrogate_with(pending, random);
    const auto acquisition = [&](std::span<const double> rows) { return surrogate.scores(cube_, rows); };
    const auto row = maximize(history_, acquisition, surrogate.search, random);
    return row ? std::optional(cube_.to_point(*row)) : std::nullopt;
  }

  [[nodiscard]] bool uses_priors() const override { return true; }

 private:
  // What a batch was built from. The batch is rebuilt when this changes.
  struct BatchKey {
    std::size_t revision = 0;
    std::vector<TrialId> earlier;  // the pending trials from before the batch

    bool operator==(const BatchKey&) const = default;
  };

  std::optional<Point> propose_in_batch(std::span<const TrialId> earlier, std::span<const TrialId> own) {
    BatchKey key{history_.revision(), {earlier.begin(), earlier.end()}};
    if (!batch_ || key != batch_key_ || !batch_->can_serve(own)) {
      Random random(setup_.problem.seed, static_cast<std::uint64_t>(earlier.back() + 1));
      batch_ = std::make_unique<GpBatch>(history_, surrogate_with(earlier, random), random);
      batch_key_ = std::move(key);
    }
    return batch_->propose(own);
  }

  Surrogate surrogate_with(std::span<const TrialId> pending, Random& random) {
    const std::vector<TrialId> trials = history_.training_set(kMostSamples);
    const std::vector<TrialId> fitted = history_.settled(kMostFitted);
    const std::vector<double> tradeoff = draw_tradeoff(history_.objectives(), random);
    AcquisitionSearch search{
        .anchors = lowest_rows(samples_of(history_, trials, penalised_targets(history_, trials, tradeoff)), 5),
        .random_starts = 128,
        .rounds = 6};
    const Priors& priors = setup_.priors;
    GpKernel kernel = loss_kernel_.fit(loss_samples(fitted, tradeoff), settings_.kernel);
    if (priors.have_influence()) {
      search.anchors.insert(search.anchors.end(), priors.favourites().begin(), priors.favourites().end());
      if (!setup_.problem.sources.empty()) {
        search.rounds = kRoundsWithSources;
        search.random_starts = kRandomStartsWithSources;
      }
      priors.blend_length_scales(kernel.length_scales);
    }
    for (double& scale : kernel.length_scales) scale *= std::exp(settings_.length_scale_spread * random.normal());
    // A trusted prior has seen the rest of the space already.
    const bool explores = history_.results() >= kResultsBeforeExploration &&
                          random.chance(kExplorationShare * (1 - priors.highest_trust()));
    const double sd_factor = (explores ? 2 : 1) * settings_.widening;

    Samples samples = loss_samples(trials, tradeoff);
    GaussianProcess loss(samples, kernel);
    std::vector<ConstraintModel> constraint_models = model_constraints(trials, fitted);
    const double best = best_feasible(trials, samples, loss, constraint_models);
    if (!pending.empty()) {
      add_pending(samples, pending.last(std::min(pending.size(), kMostPending)), loss, best);
      loss = GaussianProcess(samples, kernel);
    }
    return {std::move(loss),
            std::move(constraint_models),
            best,
            sd_factor,
            std::move(search),
            is_noisy() ? kEdgePenaltyUnderNoise : settings_.edge_penalty,
            &priors};
  }

  [[nodiscard]] bool is_noisy() const { return setup_.problem.is_noisy || setup_.priors.expect_noise(); }

  [[nodiscard]] Point centre(Random& random) const {
    Row row;
    for (const std::size_t categories : cube_.categories()) row.push_back(categories == 0 ? 0.5 : NAN);
    cube_.make_valid(row, random);
    Point point = cube_.to_point(row);
    for (std::size_t index = 0; index < point.size(); ++index) {
      if (std::isfinite(point[index]) && cube_.space()[index].share_of.empty())
        point[index] = cube_.space()[index].snap(without_rounding_error(point[index]));
    }
    return point;
  }

  // Bad trials get more noise than good ones, which keeps a cliff in the loss from shortening the length scales.
  [[nodiscard]] Samples loss_samples(std::span<const TrialId> trials, std::span<const double> tradeoff) const {
    Samples samples = samples_of(history_, trials, loss_targets(history_, trials, tradeoff, settings_.warp));
    // Under noise that would make the luckiest results the most trusted ones.
    samples.is_noisy = is_noisy();
    if (samples.is_noisy) return samples;
    const double lowest = *std::ranges::min_element(samples.targets);
    for (const double target : samples.targets) samples.extra_noise.push_back((target - lowest) * (target - lowest));
    return samples;
  }

  // Leaves out stopped trials that had not yet reported the constraint's metric.
  [[nodiscard]] Samples violation_samples(std::vector<TrialId> trials, std::size_t constraint) const {
    std::erase_if(trials, [&](TrialId id) {
      const Record& record = history_[id];
      return record.failed() || (record.partial && record.violations[constraint] == Record::kHuge);
    });
    const auto violation = [&](TrialId id) { return history_[id].violations[constraint]; };
    return samples_of(history_, trials, warp_violations(transformed(trials, violation)));
  }

  // A race passes over the points that meet a noisy constraint only narrowly, so the search keeps some distance too.
  std::vector<ConstraintModel> model_constraints(const std::vector<TrialId>& trials,
                                                 const std::vector<TrialId>& fitted) {
    std::vector<ConstraintModel> models;
    models.reserve(history_.constraints());
    for (std::size_t index = 0; index < history_.constraints(); ++index) {
      const GpKernel& kernel = constraint_kernels_[index].fit(violation_samples(fitted, index), settings_.kernel);
      const double margin = setup_.problem.is_noisy ? kConstraintMargin * std::sqrt(kernel.noise_variance) : 0;
      models.push_back({.process = GaussianProcess(violation_samples(trials, index), kernel), .bound = -margin});
    }
    return models;
  }

  // The best target that is feasible and allowed, denoised. Without one it is the worst target, so any such result
  // wins.
  [[nodiscard]] double best_feasible(std::span<const TrialId> trials, const Samples& samples,
                                     const GaussianProcess& process,
                                     std::span<const ConstraintModel> constraints) const {
    double best = *std::ranges::max_element(samples.targets);
    const auto keeps_margins = [constraints](const Row& row) {
      return std::ranges::all_of(constraints, [&row](const ConstraintModel& model) {
        return model.bound == 0 || model.process.means(row).front() <= model.bound;
      });
    };
    for (std::size_t index = 0; index < trials.size(); ++index) {
      const Record& record = history_[trials[index]];
      if (process.denoised(index) < best && record.feasible() && cube_.space().allows(record.point) &&
          keeps_margins(record.row))
        best = process.denoised(index);
    }
    return best;
  }

  void add_pending(Samples& samples, std::span<const TrialId> trials, const GaussianProcess& process,
                   double best) const {
    const Samples pending = samples_of(history_, trials, {});
    const std::vector<Prediction> expected = process.predict(pending.rows);
    for (std::size_t index = 0; index < expected.size(); ++index)
      samples.add(pending.row(index), assumed_target(expected[index], best));
  }

  StrategySetup setup_;
  ModelSettings settings_;
  const History& history_;
  const Cube& cube_;
  KernelCache loss_kernel_;
  std::vector<KernelCache> constraint_kernels_;
  BatchKey batch_key_;
  std::unique_ptr<GpBatch> batch_;
};

}  // namespace

Algorithm gp_algorithm() {
  return {.schema = {.name = "gp",
                     .help = "expected improvement on a Gaussian process",
                     .options = {startup_option(4)},
                     .several_objectives = true},
          .make = make_strategy<Gp>};
}

}  // namespace trimtab
