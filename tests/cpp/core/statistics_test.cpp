#include "core/statistics.h"

#include <gtest/gtest.h>

#include <vector>

namespace trimtab {
namespace {

TEST(Statistics, StudentsQuantilesAreThoseOfTheTables) {
  for (const auto& [degrees, quantile] :
       {std::pair(1, 6.3138), {2, 2.9200}, {3, 2.3534}, {10, 1.8125}, {31, 1.6955}, {120, 1.6577}}) {
    EXPECT_NEAR(student_t_quantile(0.95, degrees), quantile, 2e-4) << degrees;
    EXPECT_NEAR(student_t_quantile(0.05, degrees), -quantile, 2e-4) << degrees;
  }
}

TEST(Statistics, EqualValuesHaveNoScatter) {
  EXPECT_EQ(mean_of(std::vector(3, 0.1)), 0.1);
  EXPECT_EQ(Scatter::of(std::vector(3, 0.1)).squares, 0);
}

TEST(Statistics, ScattersPoolByTheirDegrees) {
  Scatter pooled = Scatter::of(std::vector{1.0, 3.0});
  pooled += Scatter::of(std::vector{10.0, 12.0, 14.0});
  EXPECT_DOUBLE_EQ(pooled.variance(), 10.0 / 3);
  EXPECT_EQ(pooled.capped(2).degrees, 2);
  EXPECT_DOUBLE_EQ(pooled.capped(2).variance(), pooled.variance());
}

}  // namespace
}  // namespace trimtab
