#pragma once
// The beta distribution on [0, 1]. Both shapes are above 0.

namespace trimtab {

double beta_cdf(double x, double a, double b);
double beta_quantile(double probability, double a, double b);

}  // namespace trimtab
