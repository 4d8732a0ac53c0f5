#include "engine/learning_advisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/earlier_sweep.h"
#include "core/error.h"
#include "search/searcher.h"

namespace trimtab {
namespace {

// A source's trials that have none of the parameters known so far show nothing yet.
Value::List sources_within(const Value::List& stored, const Space& space) {
  std::vector<EarlierSweep> sources = earlier_sweeps_from(stored);
  for (EarlierSweep& source : sources) {
    std::erase_if(source.trials, [&](const EarlierTrial& trial) {
      for (std::size_t index = 0; index < trial.values.size(); ++index) {
        if (!trial.values[index].is_null() && space.index_of(source.parameters[index])) return false;
      }
      return true;
    });
  }
  std::erase_if(sources, [](const EarlierSweep& source) { return source.trials.empty(); });
  return stored_form_of(sources);
}

// The best trials of the sources in turn, and after those no values.
Params best_of_sources(const Value::List& stored, TrialId trial) {
  const std::vector<EarlierSweep> sources = earlier_sweeps_from(stored);
  Params params = Value::map();
  if (sources.empty()) return params;
  const EarlierSweep& source = sources[static_cast<std::size_t>(trial) % sources.size()];
  const std::size_t rank = static_cast<std::size_t>(trial) / sources.size();
  // A null stands for an absent parameter, which the function does not ask for, or for the option None.
  for (std::size_t index = 0; rank < source.trials.size() && index < source.parameters.size(); ++index)
    params.set(source.parameters[index], source.trials[rank].values[index]);
  return params;
}

class LearningAdvisor final : public Advisor {
 public:
  LearningAdvisor(const Configuration& configuration, AdvisorFactory make)
      : configuration_(std::make_shared<const Configuration>(configuration)), make_(std::move(make)) {}

  std::optional<Advice> answer(const Question& question) override {
    if (const auto* learnt = std::get_if<SpaceLearnt>(&question)) {
      configuration_ = learnt->configuration;
      searcher_.reset();
    } else if (const auto* observation = observation_in(question, Observation::Audience::kSearcher)) {
      observe(*observation);
    } else if (const auto* progress = std::get_if<Progress>(&question)) {
      last_losses_[progress->trial] = progress->loss;
      if (configuration_->spec.scheduler.name == "bohb") curves_.push_back(*progress);
      if (searcher_) searcher_->answer(question);
    } else if (const auto* ask = std::get_if<AskSuggestion>(&question)) {
      return suggest(*ask);
    }
    return std::nullopt;
  }

 private:
  void observe(const Observation& trial) {
    Observation& known = trials_[trial.id];
    // A searcher places each trial only once.
    if (!known.params.members().empty() && known.params != trial.params) searcher_.reset();
    known = trial;
    if (searcher_) tell(trial);
  }

  void tell(Observation trial) {
    if (trial.status == Observation::Status::kStopped && !trial.losses.empty()) {
      trial.losses.front() += curve_offset_;
      if (trial.predicted_loss) *trial.predicted_loss += curve_offset_;
    }
    searcher_->answer(trial);
  }

  // A function may report one quantity and return another, such as the AUC and the accuracy. Stopped trials have only
  // the first, so they are shifted by the median difference, over the latest trials that have both.
  [[nodiscard]] double usual_curve_offset() const {
    constexpr std::size_t kMostCompared = 31;
    std::vector<double> offsets;
    for (auto last = last_losses_.rbegin(); last != last_losses_.rend() && offsets.size() < kMostCompared; ++last) {
      const auto trial = trials_.find(last->first);
      if (trial == trials_.end() || trial->second.status != Observation::Status::kSucceeded ||
          trial->second.losses.empty())
        continue;
      if (const double offset = trial->second.losses.front() - last->second; std::isfinite(offset))
        offsets.push_back(offset);
    }
    std::ranges::sort(offsets);
    return offsets.empty() ? 0 : offsets[offsets.size() / 2];
  }

  Advice suggest(const AskSuggestion& ask) {
    const Spec& spec = configuration_->spec;
    if (spec.space.size() == 0) return suggest_without_space(ask.trial);
    const bool has_shifted = std::exchange(curve_offset_, usual_curve_offset()) != curve_offset_;
    const bool is_new = !searcher_;
    if (is_new) {
      Configuration known = *configuration_;
      known.sources = sources_within(known.sources, spec.space);
      try {
        searcher_ = make_(known);
      } catch (const InputError& error) {
        return Suggestion{.failure = error.what()};
      }
    }
    if (is_new || has_shifted) {
      for (const auto& [id, trial] : trials_) {
        if (is_new || trial.status == Observation::Status::kStopped) tell(trial);
      }
    }
    if (is_new) std::ranges::for_each(curves_, [this](const Progress& progress) { searcher_->answer(progress); });
    return searcher_->answer(ask).value_or(Suggestion{});
  }

  // A function that has succeeded without asking for anything has only that one trial.
  [[nodiscard]] Suggestion suggest_without_space(TrialId id) const {
    Suggestion suggestion{.searcher = configuration_->spec.search.name};
    const auto has_succeeded = [](const auto& trial) { return trial.second.status == Observation::Status::kSucceeded; };
    if (std::ranges::any_of(trials_, has_succeeded)) return suggestion;
    suggestion.params = best_of_sources(configuration_->sources, id);
    suggestion.reason = suggestion.params->members().empty() ? "no trial has shown the space yet"
                                                             : "among the best trials of an earlier sweep";
    return suggestion;
  }

  std::shared_ptr<const Configuration> configuration_;
  AdvisorFactory make_;
  std::unique_ptr<Advisor> searcher_;  // null until the next suggestion, once it is out of date
  std::map<TrialId, Observation> trials_;
  std::map<TrialId, double> last_losses_;  // the end of each trial's curve
  std::vector<Progress> curves_;           // kept only where the searcher models them
  double curve_offset_ = 0;
};

}  // namespace

std::unique_ptr<Advisor> make_learning_advisor(const Configuration& configuration, AdvisorFactory make) {
  const std::string& name = configuration.spec.search.name;
  if (name == "list" || find_schema(searcher_schemas(), name) == nullptr) {
    throw InputError(
        fmt::format("the searcher '{}' needs a 'space', and this sweep learns its space from the function. Choose "
                    "another searcher; 'start_with' takes points to try first",
                    name));
  }
  // Mistakes in the searcher's options show here, and not after the first trial.
  Configuration probe{.spec = configuration.spec};
  probe.spec.space = Space({{.name = "x", .high = 1}});
  make(probe);
  return std::make_unique<LearningAdvisor>(configuration, std::move(make));
}

}  // namespace trimtab
