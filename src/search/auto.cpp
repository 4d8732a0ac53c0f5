#include "search/strategy.h"

namespace trimtab {
namespace {

class Auto final : public Strategy {
 public:
  explicit Auto(const StrategySetup& setup) : tpe_(tpe_algorithm().make_within(setup)) {}

  std::optional<Point> propose(TrialId id, Random& random) override { return tpe_->propose(id, random); }
  [[nodiscard]] std::string current() const override { return "tpe"; }

 private:
  std::unique_ptr<Strategy> tpe_;
};

}  // namespace

Algorithm auto_algorithm() {
  return {.schema = {.name = "auto", .help = "chooses from the space and the history", .several_objectives = true},
          .make = make_strategy<Auto>};
}

}  // namespace trimtab
