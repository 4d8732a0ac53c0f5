#pragma once
// What a search believes before it has results: earlier sweeps, and the user's defaults. Each prior expects a score of
// every point, and is trusted as far as those scores order this sweep's own results.
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "search/history.h"
#include "search/searcher.h"

namespace trimtab {

// All answers follow from the problem and the history alone, so a rebuilt searcher gets the same.
class Priors {
 public:
  // The history must outlive the priors. Fits a model to each source.
  Priors(const History& history, const SearchProblem& problem);

  // From 0 to 1 for each source, and then for the defaults if they name a parameter that varies.
  [[nodiscard]] const std::vector<double>& trust() const;
  // Whether any prior affects the next suggestion.
  [[nodiscard]] bool have_influence() const;
  [[nodiscard]] double highest_trust() const;
  // Whether most of the sources have noisy results.
  [[nodiscard]] bool expect_noise() const { return expect_noise_; }

  // Adds the logarithm of the priors' favour to the score of each row, as in πBO (Hvarfner et al. 2022). The rows are
  // laid one after another. The favour evens out as the trust falls, and as results come in.
  void add_log_weights(std::span<double> scores, std::span<const double> rows) const;
  // Moves a kernel's length scales towards those of the trusted sources, the more so the fewer results there are.
  void blend_length_scales(std::span<double> length_scales) const;

  // Valid rows that the priors favour, best first.
  [[nodiscard]] const std::vector<Row>& favourites() const { return favourites_; }
  // The best untried one of the sources' first `count` points, while the sources are trusted.
  [[nodiscard]] std::optional<Point> starting_point(std::size_t count) const;
  // A random row near one of the favourites.
  [[nodiscard]] Row draw(Random& random) const;

 private:
  // One source, or the defaults.
  struct Prior {
    std::function<std::vector<double>(std::span<const double>)> expected;
    double sharpness = 1;  // a difference in scores of 1 / sharpness predicts a pair's order fairly well
    double pull = 1;  // what a unit of score takes from the logarithm of an acquisition function, at full influence
    bool is_source = false;
    std::vector<double> length_scales;      // as SourceModel has them; empty for the defaults
    mutable std::vector<double> of_trials;  // by id; NaN until it is asked for
  };

  void choose_favourites(const std::vector<Row>& candidates, std::size_t from_sources, Random& random);
  [[nodiscard]] double score_of(const Prior& prior, TrialId id) const;
  // Each prior's trust, or 0 if that is slight. It is below 0 for a source that has proved to point the other way.
  [[nodiscard]] const std::vector<double>& weights() const;
  // Each prior's say: its share of the weights, scaled down by the highest weight and by the number of results.
  [[nodiscard]] std::vector<double> influences() const;

  const History& history_;
  std::vector<Prior> priors_;
  bool expect_noise_ = false;
  std::vector<Row> favourites_;
  std::size_t starting_points_ = 0;  // how many of the favourites come from sources
  mutable std::vector<double> trust_;
  mutable std::vector<double> weights_;
  // What `trust_` was worked out from.
  mutable std::size_t trust_revision_ = 0;
  mutable std::vector<TrialId> judges_;
  mutable std::vector<RankKey> judged_results_;
};

}  // namespace trimtab
