// CMA-ES, the covariance matrix adaptation evolution strategy, after Hansen's tutorial (arXiv 1604.00772).
#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/models/matrix.h"
#include "search/models/transformed.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

using Vector = std::vector<double>;

// The tutorial's weights and learning rates, for `n` dimensions.
struct Rates {
  Rates(double n, std::size_t population) {
    for (std::size_t rank = 1; rank <= population / 2; ++rank) {
      weights.push_back(std::log((static_cast<double>(population) + 1) / 2 / static_cast<double>(rank)));
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    weights = scaled(weights, 1 / sum);
    parents = 1 / dot(weights, weights);
    step_path = (parents + 2) / (n + parents + 5);
    damping = 1 + step_path + (2 * std::max(0.0, std::sqrt((parents - 1) / (n + 1)) - 1));
    covariance_path = (4 + (parents / n)) / (n + 4 + (2 * parents / n));
    rank_one = 2 / (((n + 1.3) * (n + 1.3)) + parents);
    rank_mu = std::min(1 - rank_one, 2 * (parents - 2 + (1 / parents)) / (((n + 2) * (n + 2)) + parents));
    expected_length = std::sqrt(n) * (1 - (1 / (4 * n)) + (1 / (21 * n * n)));
    longest = std::sqrt(n) + (2 * n / (n + 2));
  }

  Vector weights;
  double parents;  // the effective number of parents, mu_eff
  double step_path;
  double damping;
  double covariance_path;
  double rank_one;
  double rank_mu;
  double expected_length;  // the expected length of a standard normal vector
  double longest;          // longer steps are clipped, since a trial need not come from this distribution
};

// The search distribution: a multivariate normal over the ordered axes.
class Distribution {
 public:
  Distribution(Vector mean, double step)
      : mean_(std::move(mean)),
        sigma_(step),
        covariance_(mean_.size(), 1),
        cholesky_(covariance_),
        step_path_(mean_.size()),
        covariance_path_(mean_.size()) {}

  [[nodiscard]] Vector sample(Random& random) const {
    Vector normal(mean_.size());
    for (double& component : normal) component = random.normal();
    return plus_scaled(mean_, sigma_, cholesky_.times(normal));
  }

  [[nodiscard]] double widest() const {
    double variance = 0;
    for (std::size_t axis = 0; axis < mean_.size(); ++axis) variance = std::max(variance, covariance_.at(axis, axis));
    return sigma_ * std::sqrt(variance);
  }

  // `parents` come best first, one for each weight. A parameter that is inactive in a parent does not move the mean.
  void update(const std::vector<Vector>& parents, const Rates& rates) {
    Vector shift(mean_.size());
    covariance_.scale(1 - rates.rank_one - rates.rank_mu);
    for (std::size_t rank = 0; rank < parents.size(); ++rank) {
      Vector move = scaled(plus_scaled(parents[rank], -1, mean_), 1 / sigma_);
      std::ranges::replace_if(move, [](double component) { return std::isnan(component); }, 0.0);
      const double length = norm(cholesky_.solve_lower(move));
      move = scaled(std::move(move), rates.longest / std::max(length, rates.longest));
      covariance_.add_outer(move, rates.rank_mu * rates.weights[rank]);
      shift = plus_scaled(std::move(shift), rates.weights[rank], move);
    }
    const auto follow = [&rates](Vector& path, double rate, const Vector& move) {
      path = plus_scaled(scaled(path, 1 - rate), std::sqrt(rate * (2 - rate) * rates.parents), move);
    };
    follow(step_path_, rates.step_path, cholesky_.solve_lower(shift));
    const double stride = norm(step_path_) / rates.expected_length;
    // The covariance path stalls while the step size is growing fast (the tutorial's h_sigma).
    follow(covariance_path_, rates.covariance_path, scaled(shift, stride < 2 ? 1 : 0));
    covariance_.add_outer(covariance_path_, rates.rank_one);
    cholesky_ = covariance_.cholesky();
    mean_ = plus_scaled(std::move(mean_), sigma_, shift);
    sigma_ *= std::exp(std::min(1.0, rates.step_path / rates.damping * (stride - 1)));
    sigma_ *= std::min(1.0, 0.5 / widest());
  }

 private:
  static double norm(const Vector& vector) { return std::sqrt(dot(vector, vector)); }

  Vector mean_;
  double sigma_;
  Matrix covariance_;
  Matrix cholesky_;
  Vector step_path_;
  Vector covariance_path_;
};

// Every `population` finished trials count as a generation, whoever proposed them, so no slot waits and imported trials
// count. Categories are drawn from the recent parents.
class Cmaes final : public Strategy {
 public:
  explicit Cmaes(const StrategySetup& setup)
      : history_(setup.history),
        cube_(history_.cube()),
        seed_(setup.problem.seed),
        initial_sigma_(setup.number("sigma")),
        population_(setup.count("population",
                                4 + static_cast<std::size_t>(3 * std::log(static_cast<double>(cube_.size() + 1))))),
        rates_(std::max(1.0, static_cast<double>(std::ranges::count(cube_.categories(), 0U))), population_),
        normal_({}, initial_sigma_) {
    for (std::size_t axis = 0; axis < cube_.size(); ++axis) {
      if (cube_.categories()[axis] == 0) ordered_.push_back(axis);
    }
    reset();
  }

  std::optional<Point> propose(TrialId /*id*/, Random& random) override {
    catch_up();
    Row row(cube_.size(), NAN);
    for (std::size_t axis = 0; axis < row.size() && !parents_.empty(); ++axis) {
      const std::size_t recent = std::min(parents_.size(), 2 * population_);
      if (random.chance(0.8)) row[axis] = history_[parents_[parents_.size() - 1 - random.below(recent)]].row[axis];
    }
    const Vector drawn = normal_.sample(random);
    for (std::size_t index = 0; index < ordered_.size(); ++index) {
      // Positions are reflected at the bounds. The added noise lets a discrete axis reach its neighbouring cells.
      const double position = drawn[index] + (0.3 * cube_.cell(ordered_[index]) * random.normal());
      row[ordered_[index]] = std::abs(std::remainder(position, 2.0));
    }
    cube_.make_valid(row, random);
    return cube_.to_point(row);
  }

 private:
  void reset() {
    normal_ = Distribution(Vector(ordered_.size(), 0.5), initial_sigma_);
    learnt_.clear();
    parents_.clear();
  }

  // Learns from the new generations. Starts again from the first if a trial of an old generation has changed.
  void catch_up() {
    const std::vector<TrialId>& finished = history_.finished();
    const auto rank_of = [this](TrialId id) { return history_[id].rank_key; };
    if (learnt_.size() > finished.size() ||
        !std::ranges::equal(learnt_, std::span(finished).first(learnt_.size()), {}, {}, rank_of)) {
      reset();
    }
    while (learnt_.size() + population_ <= finished.size()) {
      std::vector<RankKey> generation = transformed(std::span(finished).subspan(learnt_.size(), population_), rank_of);
      learnt_.insert(learnt_.end(), generation.begin(), generation.end());
      std::ranges::sort(generation);
      learn(std::span(generation).first(rates_.weights.size()));
    }
  }

  void learn(std::span<const RankKey> parents) {
    std::vector<Vector> positions;
    for (const RankKey& parent : parents) {
      parents_.push_back(parent.id);
      positions.push_back(transformed(ordered_, [&](std::size_t axis) { return history_[parent.id].row[axis]; }));
    }
    if (ordered_.empty()) return;
    normal_.update(positions, rates_);
    if (normal_.widest() > 1e-9 && parents.front().tier != RankKey::Tier::kFailed) return;
    // The distribution has converged, or the whole generation failed: restart at a random mean.
    Random random(~seed_, learnt_.size());
    Vector mean(ordered_.size());
    for (double& position : mean) position = random.uniform();
    normal_ = Distribution(mean, initial_sigma_);
  }

  const History& history_;
  const Cube& cube_;
  std::uint64_t seed_;
  double initial_sigma_;
  std::size_t population_;
  Rates rates_;
  std::vector<std::size_t> ordered_;

  Distribution normal_;
  std::vector<RankKey> learnt_;
  std::vector<TrialId> parents_;
};

}  // namespace

Algorithm cmaes_algorithm() {
  OptionSchema sigma = share_option("sigma", 0.25, "the first step size, as a share of each range");
  sigma.min = 1e-6;
  return {.schema = {.name = "cmaes",
                     .help = "covariance matrix adaptation, for many cheap trials in a numeric space",
                     .options = {count_option("population", {}, 2,
                                              "trials in a generation; by default 4 + 3 ln(parameters + 1)"),
                                 sigma}},
          .make = make_strategy<Cmaes>};
}

}  // namespace trimtab
