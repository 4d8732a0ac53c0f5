#include "search/strategy.h"

namespace trimtab {
namespace {

// `auto` starts with the Gaussian process, which needs the fewest trials, and changes to TPE, which takes the least
// time for each. A sweep that plans very many trials has cheap ones, so it changes sooner.
constexpr std::size_t kGpTrials = 1000;
constexpr std::size_t kGpTrialsWhenCheap = 200;
constexpr std::int64_t kBudgetOfCheapTrials = 2000;
constexpr std::size_t kGpAxes = 200;

class Auto final : public Strategy {
 public:
  explicit Auto(const StrategySetup& setup)
      : history_(setup.history),
        gp_trials_(setup.problem.trial_budget > kBudgetOfCheapTrials ? kGpTrialsWhenCheap : kGpTrials),
        gp_(gp_algorithm().make_within(setup)),
        tpe_(tpe_algorithm().make_within(setup)),
        bohb_(setup.problem.scheduler.name == "bohb" ? make_bohb(setup) : nullptr) {}

  std::optional<Point> propose(TrialId id, Random& random) override {
    if (bohb_) return bohb_->propose(id, random);
    return (suits_gp() ? gp_ : tpe_)->propose(id, random);
  }

  [[nodiscard]] bool uses_priors() const override { return !bohb_; }

  void progress(const Progress& report) override {
    if (bohb_) bohb_->progress(report);
  }

  [[nodiscard]] std::string current() const override {
    if (bohb_) return "bohb";
    return suits_gp() ? "gp" : "tpe";
  }

 private:
  [[nodiscard]] bool suits_gp() const {
    return history_.finished().size() < gp_trials_ && history_.cube().size() <= kGpAxes;
  }

  const History& history_;
  std::size_t gp_trials_;
  std::unique_ptr<Strategy> gp_;
  std::unique_ptr<Strategy> tpe_;
  std::unique_ptr<Strategy> bohb_;  // only under the scheduler of that name
};

}  // namespace

Algorithm auto_algorithm() {
  return {.schema = {.name = "auto",
                     .help = "a Gaussian process while trials are few, and then TPE",
                     .several_objectives = true},
          .make = make_strategy<Auto>};
}

}  // namespace trimtab
