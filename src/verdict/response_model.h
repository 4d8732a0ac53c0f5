#pragma once
#include <optional>
#include <vector>

#include "search/models/gaussian_process.h"
#include "verdict/evidence.h"

namespace trimtab::verdict {

// How far the leading losses lie from what the other points predict. That is noise and the model's error together, so
// it bounds the noise.
struct ModelScatter {
  double sd = 0;
  std::int64_t count = 0;
};

// The losses of the points that the model expects to be best, each judged without its own result. Luck had no part in
// choosing them.
using ExpectedLosses = std::vector<double>;

// A Gaussian process over a bounded number of the points. Where trials were stopped early, how far each came is one
// more axis, and all answers are for the end of a trial. It refers to the evidence, which must outlive it.
class ResponseModel {
 public:
  // Losses count in full up to `unit` behind the best, and ever less beyond. Nullopt with too few results, with equal
  // ones, and for a population.
  static std::optional<ResponseModel> fit(const Evidence& evidence, double unit);

  // The share of the results' variance that the model predicts of points that it has not seen. It may be below 0.
  [[nodiscard]] double explained() const { return explained_; }
  [[nodiscard]] const std::optional<ModelScatter>& scatter() const { return scatter_; }
  // Empty if too few points compete.
  [[nodiscard]] const ExpectedLosses& expected_leaders() const { return expected_leaders_; }
  [[nodiscard]] const std::vector<const PointResults*>& points() const { return points_; }
  // In a space of very many parameters, the model has only those with a plain trend.
  [[nodiscard]] bool has_axis(std::size_t axis) const;
  [[nodiscard]] std::size_t axes() const { return axes_.size(); }

  // How much worse `to` is than `from`, as a multiple of the unit.
  [[nodiscard]] Prediction change(const Row& from, const Row& to) const;
  // The losses without their noise, on the same scale as `change`.
  [[nodiscard]] std::vector<Prediction> levels(const std::vector<Row>& rows) const;
  // The row with another position on one axis, and with the parameters that this switches on or off.
  [[nodiscard]] Row moved(Row row, std::size_t axis, double position) const;

 private:
  ResponseModel(const Evidence& evidence, std::vector<const PointResults*> points, std::vector<std::size_t> axes,
                const Samples& samples, double target_sd);

  [[nodiscard]] Row projected(const Row& row) const;

  const Evidence* evidence_;
  std::vector<const PointResults*> points_;
  std::vector<std::size_t> axes_;
  bool has_step_axis_;
  GaussianProcess process_;
  double target_sd_;  // what one unit of the process's targets is on the scale of `change`
  double explained_ = 0;
  std::optional<ModelScatter> scatter_;
  ExpectedLosses expected_leaders_;
};

}  // namespace trimtab::verdict
