#include <algorithm>
#include <cmath>
#include <map>

#include "search/models/parzen.h"
#include "search/strategy.h"

namespace trimtab {
namespace {

constexpr double kRandomShare = 1.0 / 3;
constexpr double kGoodShare = 0.15;
constexpr std::int64_t kCandidates = 64;
constexpr std::size_t kMemory = 2000;

// BOHB's model (Falkner et al. 2018): Parzen densities of the good and the bad trials, judged at the largest budget
// that enough trials have reached. A budget is a step at which some trial was paused or ended.
class Bohb final : public Strategy {
 public:
  explicit Bohb(const StrategySetup& setup)
      : history_(setup.history),
        random_share_(setup.problem.scheduler.options["random_share"].maybe_number().value_or(kRandomShare)),
        good_share_(setup.problem.scheduler.options["good_share"].maybe_number().value_or(kGoodShare)),
        candidates_(setup.problem.scheduler.options["candidates"].maybe_int().value_or(kCandidates)) {}

  void progress(const Progress& report) override {
    std::map<std::int64_t, double>& curve = curves_[report.trial];
    curve.erase(curve.lower_bound(report.step), curve.end());
    curve.emplace_hint(curve.end(), report.step, report.loss);
  }

  std::optional<Point> propose(TrialId /*id*/, Random& random) override {
    const std::size_t least = history_.cube().size() + 1;
    const std::vector<TrialId> trials = history_.training_set(kMemory);
    std::vector<std::int64_t> reached;
    for (const TrialId id : trials) {
      if (!history_[id].failed()) reached.push_back(last_step(id));
    }
    if (reached.size() < least + 2 || random.chance(random_share_)) return std::nullopt;
    std::ranges::sort(reached, std::greater());
    const std::int64_t budget = reached[least + 1];

    std::vector<RankKey> ranks;
    for (const TrialId id : trials) {
      if (history_[id].failed() || last_step(id) >= budget) ranks.push_back(rank_at(id, budget));
    }
    std::ranges::sort(ranks);
    const auto wanted = static_cast<std::size_t>(std::ceil(good_share_ * static_cast<double>(ranks.size())));
    std::vector<TrialId> good;
    std::vector<TrialId> bad;
    for (const RankKey& rank : ranks) {
      const bool is_good = good.size() < std::max(wanted, least / 2) && rank.tier != RankKey::Tier::kFailed;
      (is_good ? good : bad).push_back(rank.id);
    }
    return best_density_ratio(history_, good, std::move(bad), static_cast<std::size_t>(candidates_), random);
  }

 private:
  // A trial without a curve, such as an imported one, counts at every budget if it ran to its end.
  [[nodiscard]] std::int64_t last_step(TrialId id) const {
    const auto found = curves_.find(id);
    if (found != curves_.end()) return found->second.rbegin()->first;
    return history_[id].partial ? 0 : INT64_MAX;
  }

  [[nodiscard]] RankKey rank_at(TrialId id, std::int64_t budget) const {
    RankKey rank = history_[id].rank_key;
    const auto found = curves_.find(id);
    if (found == curves_.end() || !history_[id].feasible()) return rank;
    rank.measure = found->second.lower_bound(budget)->second;
    return std::isnan(rank.measure) ? RankKey{.id = id} : rank;
  }

  const History& history_;
  double random_share_;
  double good_share_;
  std::int64_t candidates_;
  std::map<TrialId, std::map<std::int64_t, double>> curves_;
};

}  // namespace

std::unique_ptr<Strategy> make_bohb(const StrategySetup& setup) { return make_strategy<Bohb>(setup); }

}  // namespace trimtab
