#include "search/models/candidate_pool.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "search/models/matrix.h"
#include "search/models/transformed.h"

namespace trimtab {

using vector_math::kBlock;

std::vector<Prediction> CandidatePool::add_candidates(std::span<const double> rows) {
  require(added_.empty(), "a pool has its candidates before it is given samples");
  const std::size_t axes = process_->weights_.size();
  std::vector<Prediction> predictions(rows.size() / axes);
  for (std::size_t index = 0; index < predictions.size(); ++index) {
    if (index % kBlock == 0) process_->answer(blocks_.emplace_back(), rows.subspan(index * axes));
    lanes_.push_back(((blocks_.size() - 1) * kBlock) + (index % kBlock));
    predictions[index] = blocks_.back().at(index % kBlock);
  }
  return predictions;
}

std::vector<Prediction> CandidatePool::predictions() const {
  return transformed(lanes_, [this](std::size_t lane) { return blocks_[lane / kBlock].at(lane % kBlock); });
}

void CandidatePool::add_sample(std::span<const double> row,
                               const std::function<double(const Prediction&)>& target_for) {
  const vector_math::Covariance kernel = process_->covariance();
  Added sample{.point = std::vector<double>(row.size() + kBlock)};
  for (std::size_t axis = 0; axis < row.size(); ++axis) sample.point[axis] = process_->model_input(axis, row[axis]);
  sample.solved = process_->whitened_covariances(sample.point);
  double mean = dot(process_->whitened_, sample.solved);
  vector_math::Block block{};
  for (const Added& earlier : added_) {
    vector_math::covariances(block.data(), kernel, sample.point.data(), {earlier.point.data(), 1});
    sample.solved.push_back((block[0] - dot(earlier.solved, sample.solved)) * earlier.scale);
    mean += sample.solved.back() * earlier.whitened;
  }
  const double variance = std::max(process_->prior_variance() - dot(sample.solved, sample.solved), 1e-12);
  sample.scale = 1 / std::sqrt(variance + process_->base_noise());
  sample.whitened = (target_for({.mean = mean, .sd = std::sqrt(variance)}) - mean) * sample.scale;

  for (GaussianProcess::Queries& queries : blocks_) {
    vector_math::covariances(block.data(), kernel, sample.point.data(), {queries.positions.data(), kBlock});
    vector_math::eliminate(block.data(), {sample.solved.data()}, {queries.solved.data(), kBlock}, sample.solved.size(),
                           sample.scale);
    queries.solved.insert(queries.solved.end(), block.begin(), block.end());
    for (std::size_t lane = 0; lane < kBlock; ++lane) {
      queries.means.at(lane) += block.at(lane) * sample.whitened;
      queries.variances.at(lane) -= block.at(lane) * block.at(lane);
    }
  }
  added_.push_back(std::move(sample));
}

}  // namespace trimtab
