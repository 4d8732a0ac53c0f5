// How much of the best value may be luck, and which trials cannot be told from the winner.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "search/models/transformed.h"
#include "verdict/digits.h"
#include "verdict/findings.h"

namespace trimtab::verdict {
namespace {

constexpr std::size_t kMostTiedListed = 20;
constexpr std::size_t kMostTiedNamed = 4;

// What follows for the winner from a given noise.
struct WinnersLuck {
  std::vector<TrialId> tied;     // from the best on
  std::vector<TrialId> dropped;  // clearly better, but out of the race for a run that failed
  double luck = 0;
};

// The mean of the largest of so many standard normal numbers, by Blom's approximation.
double expected_maximum(double count) { return normal_quantile((count - 0.375) / (count + 0.25)); }

// A point is tied unless a one-sided test at 5% puts it behind the winner. The winner is the luckiest of those.
WinnersLuck luck_under(const Evidence& evidence, double sd, std::int64_t degrees) {
  const PointResults& best = *evidence.best();
  const auto variance = [sd](const PointResults& point) {
    return sd * sd / static_cast<double>(point.counted_runs().size());
  };
  const double critical = student_t_quantile(0.95, degrees);
  WinnersLuck found;
  for (const PointResults* point : evidence.leaders()) {
    const double gap = point->loss - best.stated_loss();
    const double margin = critical * std::sqrt(variance(best) + variance(*point));
    // A race passes over better trials that crash, or that may break a constraint.
    const bool was_passed_over =
        gap < -margin && (point->has_failed_run || (best.is_confirmed() && !evidence.spec->constraints.empty()));
    if (point == &best || gap > margin) continue;
    if (!was_passed_over) found.tied.push_back(point->id);
    if (was_passed_over && point->has_failed_run) found.dropped.push_back(point->id);
  }
  auto rivals = static_cast<double>(found.tied.size());
  // A tied trial of a sample stands for several, and a sample without one does not rule them out.
  if (evidence.is_sample)
    rivals = (rivals + 0.5) * static_cast<double>(evidence.trials) / static_cast<double>(evidence.trials_read);
  if (!best.is_confirmed() && rivals > 0) found.luck = std::sqrt(variance(best)) * expected_maximum(1 + rivals);
  return found;
}

// "trial 3", "trials 3 and 7", "trials 3, 7, 9, 2 and 5 more"
std::string trials_text(const std::vector<TrialId>& ids, bool is_sample) {
  std::vector<std::string> names = transformed(ids, [](TrialId id) { return std::to_string(id); });
  if (names.size() > kMostTiedNamed + 1) {
    names.resize(kMostTiedNamed);
    names.push_back(fmt::format("{}{} more", is_sample ? "at least " : "", ids.size() - kMostTiedNamed));
  }
  if (names.size() == 1) return "trial " + names.front();
  return fmt::format("trials {} and {}", join(std::span(names).first(names.size() - 1), ", "), names.back());
}

std::string way_to_measure(const Evidence& evidence) {
  if (evidence.is_population) return "";
  if (has_command(*evidence.spec)) return " `trimtab confirm` settles it.";
  return evidence.compute.trials > 0 && !evidence.spec->repeat.is_set() ? " `repeat` settles it." : "";
}

std::string measured_text(const Evidence& evidence, const MeasuredNoise& noise, const WinnersLuck& found) {
  const PointResults& best = *evidence.best();
  const std::string tied = found.tied.empty() ? "" : trials_text(found.tied, evidence.is_sample);
  if (noise.sd == 0) {
    return fmt::format("{}, so another run would give the best value again{}.",
                       noise.is_paired ? "The leading trials differ by the same amount in every run"
                                       : count_of(noise.runs, "run") + " with repeated parameters agreed exactly",
                       tied.empty() ? "" : "; it ties with " + tied);
  }
  // A list may hold data sets, which suit some parameters better than others. That is no noise, and its mean no luck.
  const std::string& name = evidence.spec->repeat.name;
  const std::string& metric = evidence.objective().metric;
  const std::string spread = fmt::format("{} (sd, from {})", format_estimate(noise.sd), count_of(noise.runs, "run"));
  std::string text = noise.is_paired ? fmt::format("Beyond what all trials share on one {}, a run's {} varies by {}.",
                                                   name, metric, spread)
                                     : fmt::format("A run's {} has noise of {}.", metric, spread);
  if (best.is_confirmed()) {
    text += fmt::format(" The best value is from {} that did not choose it.",
                        count_of(std::ssize(best.counted_runs()), "run"));
  } else if (found.luck > noise.sd / 100) {
    text += fmt::format(" About {} of the best value {}.", format_estimate(found.luck),
                        noise.is_paired ? "may not hold for another " + name : "may be luck");
  }
  if (!found.dropped.empty())
    text += fmt::format(" It is worse than that of {}, which left the race since a run failed.",
                        trials_text(found.dropped, false));
  if (tied.empty() && !found.dropped.empty()) return text;
  if (tied.empty()) return text + (evidence.leaders().size() > 1 && !evidence.is_sample ? " The winner is clear." : "");
  text += fmt::format(" The winner cannot be told from {}.", tied);
  return best.is_confirmed() || evidence.is_paired ? text : text + way_to_measure(evidence);
}

// A rough function scatters around a model as noise does, so the scatter is only a bound.
std::string modelled_text(const Evidence& evidence, double scatter, const WinnersLuck& found) {
  const std::string text =
      fmt::format("Noise was not measured; a model puts it at about {} or less.", format_estimate(scatter));
  if (found.luck == 0) return text + (evidence.leaders().size() > 1 ? " The winner leads by more than that." : "");
  const std::string tied =
      found.tied.empty() ? "" : ", and " + trials_text(found.tied, evidence.is_sample) + " may be as good";
  return fmt::format("{} Up to {} of the best value may be luck{}.{}", text, format_estimate(found.luck), tied,
                     way_to_measure(evidence));
}

}  // namespace

void find_noise(const Analysis& analysis, Findings& findings) {
  const auto& [evidence, noise, model] = analysis;
  const PointResults& best = *evidence.best();
  Value finding =
      Value::map({{"kind", "noise"},
                  {"text", "Noise was not measured, so some of the best value may be luck." + way_to_measure(evidence)},
                  {"basis", {}},
                  {"sd", {}},
                  {"luck", {}},
                  {"tied", Value::list()},
                  {"tied_count", {}}});
  const std::optional<ModelScatter> scatter = model ? model->scatter() : std::nullopt;
  if (!best.runs.empty() && (noise || scatter)) {
    const double sd = noise ? noise->sd : scatter->sd;
    WinnersLuck found = luck_under(evidence, sd, noise ? noise->degrees : scatter->count);
    // Of several trials with the best parameters, the best trial is the luckiest.
    if (sd > 0 && !best.is_confirmed()) found.luck += std::max(0.0, best.loss - evidence.best_loss);
    finding.set("text", noise ? measured_text(evidence, *noise, found) : modelled_text(evidence, sd, found));
    finding.set("basis", noise ? "runs" : "model");
    finding.set("sd", sd);
    finding.set("luck", found.luck);
    finding.set("tied_count", found.tied.size());
    found.tied.resize(std::min(found.tied.size(), kMostTiedListed));
    finding.set("tied", Value::list_of(found.tied));
  }
  finding.set("text", finding["text"].as_string() + evidence.caveats);
  findings.push_back(std::move(finding));
}

}  // namespace trimtab::verdict
