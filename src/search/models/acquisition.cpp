#include "search/models/acquisition.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "search/models/transformed.h"

namespace trimtab {
namespace {

constexpr std::size_t kBestKept = 6;
constexpr std::size_t kChildrenPerRound = 64;
// Below this z, the normal's tail is taken from its asymptotic series.
constexpr double kFarTail = -10;

double log_normal_density(double z) { return (-z * z / 2) - (std::log(2 * std::numbers::pi) / 2); }

// The best candidates so far, all different.
class BestCandidates {
 public:
  BestCandidates(const History& history, const Acquisition& acquisition, bool only_available)
      : history_(history), acquisition_(acquisition), only_available_(only_available) {}

  void consider(std::span<const double> rows) {
    const std::vector<double> scores = acquisition_(rows);
    const std::size_t axes = history_.cube().size();
    for (std::size_t index = 0; index < scores.size(); ++index) {
      if (std::isnan(scores[index]) || (members_.size() == kBestKept && scores[index] <= members_.back().score))
        continue;
      admit(rows.subspan(index * axes, axes), scores[index]);
    }
  }

  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] const Row& best() const { return members_.front().row; }
  // Draws a member, with better members more likely.
  [[nodiscard]] const Row& pick(Random& random) const {
    return members_[random.below(random.below(members_.size()) + 1)].row;
  }

 private:
  struct Member {
    Row row;
    double score;
    std::uint64_t key;
  };

  void admit(std::span<const double> row, double score) {
    const Point point = history_.cube().to_point(row);
    const std::uint64_t key = history_.key(point);
    if (std::ranges::find(members_, key, &Member::key) != members_.end()) return;
    if (only_available_ && !history_.is_available(point)) return;
    const auto place = std::ranges::find_if(members_, [score](const Member& member) { return member.score < score; });
    members_.insert(place, {.row = {row.begin(), row.end()}, .score = score, .key = key});
    if (members_.size() > kBestKept) members_.pop_back();
  }

  const History& history_;
  const Acquisition& acquisition_;
  bool only_available_;
  std::vector<Member> members_;
};

// Appends a copy of `parent` that has moved along a few axes.
void add_neighbour(std::vector<double>& rows, const Cube& cube, const Row& parent, double width, Random& random) {
  rows.insert(rows.end(), parent.begin(), parent.end());
  const std::span<double> row = std::span(rows).last(parent.size());
  for (std::size_t moves = 1 + random.below(1 + random.below(std::min<std::size_t>(row.size(), 8))); moves > 0;
       --moves) {
    const std::size_t axis = Cube::active_axis(row, random);
    // A coarse axis would always jump a whole cell, and so spoil the fine moves of the others.
    if (moves > 1 && cube.cell(axis) > width && random.chance(0.5)) continue;
    row[axis] = cube.step_from(axis, row[axis], width, random);
  }
  cube.make_valid(row, random);
}

}  // namespace

double log_expected_improvement(const Prediction& prediction, double best) {
  const double z = (best - prediction.mean) / prediction.sd;
  if (z > kFarTail) return std::log(prediction.sd * (std::exp(log_normal_density(z)) + (z * normal_cdf(z))));
  const double inverse = 1 / (z * z);
  return log_normal_density(z) + std::log(prediction.sd * inverse * (1 - (3 * inverse) + (15 * inverse * inverse)));
}

double log_chance_below(const Prediction& prediction, double bound) {
  const double z = (bound - prediction.mean) / prediction.sd;
  return z > kFarTail ? std::log(normal_cdf(z)) : log_normal_density(z) - std::log(-z - (1 / z));
}

std::optional<Row> maximize(const History& history, const Acquisition& acquisition, const AcquisitionSearch& search,
                            Random& random) {
  const Cube& cube = history.cube();
  BestCandidates leaders(history, acquisition, search.only_available);
  std::vector<double> rows(search.random_starts * cube.size(), NAN);
  for (std::size_t start = 0; start < rows.size(); start += cube.size()) {
    cube.make_valid(std::span(rows).subspan(start, cube.size()), random);
  }
  for (std::size_t index = 0; index < 3 * kChildrenPerRound && !search.anchors.empty(); ++index) {
    const Row& anchor = search.anchors[random.below(random.below(search.anchors.size()) + 1)];
    add_neighbour(rows, cube, anchor, 0.4 * std::exp2(-5 * random.uniform()), random);
  }
  leaders.consider(rows);
  if (leaders.empty()) return std::nullopt;

  for (std::size_t round = 0; round < search.rounds; ++round) {
    const double widest = 0.4 * std::exp2(-4.0 * static_cast<double>(round) / static_cast<double>(search.rounds));
    rows.clear();
    for (std::size_t index = 0; index < kChildrenPerRound; ++index) {
      add_neighbour(rows, cube, leaders.pick(random), widest * std::exp2(-3 * random.uniform()), random);
    }
    leaders.consider(rows);
  }
  return leaders.best();
}

std::vector<Row> lowest_rows(const Samples& samples, std::size_t count) {
  std::vector<std::size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&samples](std::size_t index) { return samples.targets[index]; });
  order.resize(std::min(count, order.size()));
  return transformed(order,
                     [&](std::size_t index) { return Row(samples.row(index).begin(), samples.row(index).end()); });
}

}  // namespace trimtab
