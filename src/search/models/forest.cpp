#include "search/models/forest.h"

#include <algorithm>
#include <cmath>

namespace trimtab {
namespace {

constexpr std::size_t kLeastToSplit = 3;

}  // namespace

Forest::Forest(const Samples& samples, std::size_t trees, Random& random) : axes_(samples.axes()) {
  std::vector<std::size_t> drawn(samples.size());
  for (std::size_t tree = 0; tree < trees; ++tree) {
    for (std::size_t& index : drawn) index = random.below(samples.size());
    grow(samples, drawn, random);
  }
}

void Forest::grow(const Samples& samples, std::vector<std::size_t>& drawn, Random& random) {
  roots_.push_back(nodes_.size());
  std::vector<std::span<std::size_t>> queue = {drawn};  // the members of this tree's nodes, in their order
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const std::span<std::size_t> members = queue[next];
    const auto count = static_cast<double>(members.size());
    Node& node = nodes_.emplace_back();
    for (const std::size_t member : members) node.mean += samples.targets[member] / count;
    for (const std::size_t member : members) {
      const double deviation = samples.targets[member] - node.mean;
      node.variance += deviation * deviation / count;
    }
    if (members.size() < kLeastToSplit || node.variance < 1e-18) continue;
    if (!choose_split(node.split, samples, members, node.mean, random)) continue;
    const auto right = std::ranges::stable_partition(
        members, [&](std::size_t member) { return !node.split.sends_right(samples.row(member)); });
    node.left = roots_.back() + queue.size();
    queue.push_back(members.first(members.size() - right.size()));
    queue.push_back(members.last(right.size()));
  }
}

bool Forest::choose_split(Split& best, const Samples& samples, std::span<const std::size_t> members, double mean,
                          Random& random) {
  double best_gain = 0;
  for (std::size_t attempt = 0; attempt < 4 + (2 * samples.axes()); ++attempt) {
    const std::size_t axis = random.below(samples.axes());
    const double one = samples.row(members[random.below(members.size())])[axis];
    const double other = samples.row(members[random.below(members.size())])[axis];
    Split split{.axis = static_cast<std::uint32_t>(axis), .by_category = samples.categories[axis] > 0, .value = one};
    if (!split.by_category) split.value = std::isnan(one + other) ? 0 : one + ((other - one) * random.uniform());

    double count = 0;
    double excess = 0;
    for (const std::size_t member : members) {
      const double goes_right = split.sends_right(samples.row(member)) ? 1 : 0;
      count += goes_right;
      excess += goes_right * (samples.targets[member] - mean);
    }
    const double pairs = count * (static_cast<double>(members.size()) - count);
    if (pairs == 0 || excess * excess / pairs <= best_gain) continue;
    best_gain = excess * excess / pairs;
    best = split;
  }
  return best_gain > 0;
}

const Forest::Node& Forest::leaf(std::size_t root, std::span<const double> row) const {
  const Node* node = &nodes_[root];
  while (node->left != 0) node = &nodes_[node->left + (node->split.sends_right(row) ? 1 : 0)];
  return *node;
}

std::vector<double> Forest::mean_shifts(std::span<const double> row, std::span<const Move> moves) const {
  std::vector<double> shifts(moves.size());
  std::vector<double> moved(row.begin(), row.end());
  std::vector<std::size_t> asked_by(axes_, nodes_.size());  // the root of the latest tree whose path splits on the axis
  for (const std::size_t root : roots_) {
    const Node* node = &nodes_[root];
    for (; node->left != 0; node = &nodes_[node->left + (node->split.sends_right(row) ? 1 : 0)])
      asked_by[node->split.axis] = root;
    const auto is_asked = [&](const AxisChange& change) { return asked_by[change.axis] == root; };
    for (std::size_t index = 0; index < moves.size(); ++index) {
      if (std::ranges::none_of(moves[index], is_asked)) continue;
      for (const auto& [axis, position] : moves[index]) moved[axis] = position;
      shifts[index] += (leaf(root, moved).mean - node->mean) / static_cast<double>(roots_.size());
      for (const AxisChange& change : moves[index]) moved[change.axis] = row[change.axis];
    }
  }
  return shifts;
}

std::vector<Prediction> Forest::predict(std::span<const double> rows) const {
  const auto trees = static_cast<double>(roots_.size());
  std::vector<Prediction> predictions;
  for (std::size_t start = 0; start < rows.size(); start += axes_) {
    const std::span<const double> row = rows.subspan(start, axes_);
    double sum = 0;
    double squares = 0;
    for (const std::size_t root : roots_) {
      const Node& node = leaf(root, row);
      sum += node.mean;
      squares += (node.mean * node.mean) + node.variance;
    }
    const double mean = sum / trees;
    predictions.push_back({.mean = mean, .sd = std::sqrt(std::max((squares / trees) - (mean * mean), 1e-10))});
  }
  return predictions;
}

}  // namespace trimtab
