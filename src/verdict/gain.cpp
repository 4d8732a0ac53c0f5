// The gain over the defaults, and whether noise could explain it.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "search/models/transformed.h"
#include "verdict/digits.h"
#include "verdict/findings.h"

namespace trimtab::verdict {
namespace {

// How often a test may call a gain real where the best trial is exactly as good as the defaults.
constexpr double kFalseGains = 0.05;

// The winner had as many chances to be lucky as there are points. They all meet the same result of the defaults, so
// twice Bonferroni's level keeps the error near kFalseGains.
double level_after_selection(const Evidence& evidence) {
  const auto chances = static_cast<double>(evidence.is_sample ? evidence.trials : std::ssize(evidence.leaders()));
  return 1 - (2 * kFalseGains / std::max(chances, 2.0));
}

// The pooled variance, unless these values vary more.
double variance_of(const std::vector<double>& values, double pooled) {
  return std::max(pooled, Scatter::of(values).variance());
}

double standard_error_of_gain(const Evidence& evidence, const MeasuredNoise& noise) {
  const double pooled = noise.sd * noise.sd;
  const PointResults& best = *evidence.best();
  const PointResults& defaults = *evidence.defaults();
  if (noise.is_paired) {
    const std::vector<double> differences = paired_differences(best, defaults);
    if (!differences.empty())
      return std::sqrt(variance_of(differences, 2 * pooled) / static_cast<double>(differences.size()));
  }
  const std::vector<double> baseline = transformed(defaults.counted_runs(), &RunLoss::loss);
  return std::sqrt((pooled / static_cast<double>(best.counted_runs().size())) +
                   (variance_of(baseline, pooled) / static_cast<double>(baseline.size())));
}

// Without repeats there are two tests, each at half the level. The best value may beat the defaults by more than the
// luckiest of all trials would. Or the defaults may be too poor to be one of the expected leaders, whose values owe
// nothing to selection.
double margin_by_model(const Evidence& evidence, const ResponseModel& model) {
  const ModelScatter& scatter = *model.scatter();
  const ExpectedLosses& leaders = model.expected_leaders();
  // The model's scales were fitted to all points, so with few points for each axis a held-out point fits too well.
  const double widening =
      std::sqrt(1 + (3 * static_cast<double>(model.axes()) / static_cast<double>(model.points().size())));
  const double level = 1 - ((1 - level_after_selection(evidence)) / 2);
  const double by_luck = student_t_quantile(level, 2 * scatter.count) * std::sqrt(2.0) * widening * scatter.sd;
  if (leaders.empty()) return by_luck;
  const double spread = widening * std::sqrt(variance_of(leaders, 0) * (1 + (1 / static_cast<double>(leaders.size()))));
  const double worst_leader =
      mean_of(leaders) + (student_t_quantile(1 - (kFalseGains / 2), std::ssize(leaders) - 1) * spread);
  return std::max(0.0, std::min(by_luck, worst_leader - evidence.best()->stated_loss()));
}

// The largest gain that noise could explain; nullopt if nothing is known of the noise.
std::optional<double> noise_margin(const Analysis& analysis) {
  constexpr std::int64_t kDegreesToStandAlone = 8;
  const auto& [evidence, noise, model] = analysis;
  const PointResults& best = *evidence.best();
  if (best.runs.empty()) return std::nullopt;
  std::optional<double> margin;
  if (noise) {
    const double level = best.is_confirmed() ? 1 - kFalseGains : level_after_selection(evidence);
    margin = student_t_quantile(level, noise->degrees) * standard_error_of_gain(evidence, *noise);
    if (best.is_confirmed() || evidence.is_paired || noise->degrees >= kDegreesToStandAlone) return margin;
  }
  if (!model || !model->scatter()) return margin;
  return std::min(margin.value_or(INFINITY), margin_by_model(evidence, *model));
}

std::string comparison_text(const Evidence& evidence, double gain, std::optional<double> margin, double uncertainty) {
  const std::string& metric = evidence.objective().metric;
  const std::string baseline =
      format_within(evidence.objective().value_of(evidence.defaults()->stated_loss()), uncertainty);
  if (evidence.defaults() == evidence.best())
    return fmt::format("No trial beat the defaults, whose {} is {}.", metric, baseline);
  const char* infeasible = evidence.defaults()->feasible ? "" : "break a constraint and ";
  if (gain <= 0)
    return fmt::format("The best trial has no better {} than the defaults, which {}give {}.", metric, infeasible,
                       baseline);
  const std::string text = fmt::format("The best {} is {} better than the defaults, which {}give {}.", metric,
                                       format_estimate(gain), infeasible, baseline);
  if (!margin) return text + " Whether noise explains that is not known.";
  if (*margin == 0) return text + " Noise does not explain that.";
  const char* reading =
      gain > *margin ? "The gain is real: noise could explain only" : "That may be luck: noise could explain";
  return fmt::format("{} {} {}.", text, reading, format_estimate(*margin));
}

}  // namespace

void find_gain(const Analysis& analysis, Findings& findings) {
  const Evidence& evidence = analysis.evidence;
  const PointResults* defaults = evidence.defaults();
  if (defaults == nullptr) return;
  Value finding = Value::map({{"kind", "gain"},
                              {"text", "The defaults have no full result, so the gain over them is not known."},
                              {"real", false},
                              {"gain", {}},
                              {"margin", {}},
                              {"defaults", {}},
                              {"trial", defaults->id}});
  if (!defaults->runs.empty()) {
    const double gain = defaults->stated_loss() - evidence.best()->stated_loss();
    const std::optional<double> margin = defaults != evidence.best() ? noise_margin(analysis) : std::nullopt;
    const double uncertainty =
        analysis.noise ? analysis.noise->sd / std::sqrt(static_cast<double>(defaults->counted_runs().size())) : 0;
    finding.set("text", comparison_text(evidence, gain, margin, uncertainty));
    finding.set("real", margin && gain > *margin);
    finding.set("gain", gain);
    finding.set("margin", margin);
    finding.set("defaults", evidence.objective().value_of(defaults->stated_loss()));
  }
  findings.push_back(std::move(finding));
}

}  // namespace trimtab::verdict
