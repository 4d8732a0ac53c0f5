#include "engine/declarations.h"

#include <algorithm>

#include "core/json.h"
#include "core/offer.h"
#include "engine/learnt_space.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostDeclaredNames = 10'000;
constexpr std::size_t kMostLearntConstraints = 100;
// Up to this many trials, the space is learnt anew from each one that ends.
constexpr TrialId kTrialsAlwaysLearntFrom = 200;

bool has_room_for(const std::string& name, const Value& known, const Value& added) {
  return known.members().size() + added.members().size() < kMostDeclaredNames || known.find(name) != nullptr;
}

void add_reported_constraints(const Trial& run, std::vector<Constraint>& constraints) {
  for (const Member& metric : run.result.metrics.members()) {
    if (!metric.key.starts_with(kLearntConstraintPrefix) || constraints.size() >= kMostLearntConstraints ||
        std::ranges::count(constraints, metric.key, &Constraint::metric) > 0)
      continue;
    Constraint constraint{.metric = metric.key, .is_learnt = true};
    // A constraint is stored as its text.
    if (const auto parsed = Constraint::parse(constraint.text()); parsed && parsed->metric == metric.key)
      constraints.push_back(std::move(constraint));
  }
}

}  // namespace

NamedText offer_file(const Trial& run, const Configuration& configuration, bool has_scheduler) {
  const Spec& spec = configuration.spec;
  Value goals = Value::list();
  for (const Objective& objective : spec.objectives)
    goals.push(objective.goal == Objective::Goal::kMaximize ? "maximize" : "minimize");
  // These searchers begin at the centre of a space that they know.
  const bool starts_at_centre = spec.search.name == "auto" || spec.search.name == "gp";
  return {"offer.json",
          to_json(Value::map({{"values", run.offer.is_null() ? offer_of_proposal(run.params, spec.space) : run.offer},
                              {"seed", configuration.seed},
                              {"trial", trial_of(run.id)},
                              {"centre", starts_at_centre && trial_of(run.id) == 0},
                              {"may_draw", run.source != TrialSource::kDefaults},
                              {"sweep", spec.name},
                              {"goals", std::move(goals)},
                              {"has_scheduler", has_scheduler}}))};
}

Declaration checked_declaration(Declaration declared, const Trial& run) {
  Declaration checked{.pruned = std::move(declared.pruned)};
  if (run.offer.is_null()) return checked;
  for (const auto& [name, value] : declared.params.members()) {
    const auto parameter = parameter_with_range(name, declared.ranges[name]);
    if (!parameter || !has_room_for(name, run.params, checked.params)) continue;
    checked.params.set(name, value);
    checked.ranges.set(name, declared.ranges[name]);
  }
  for (const auto& [name, value] : declared.attributes.members()) {
    if (has_room_for(name, run.attributes, checked.attributes)) checked.attributes.set(name, value);
  }
  return checked;
}

// Learning takes time for each trial, so a large sweep does it only for a trial that the space does not fit. Not every
// absence of a parameter can be explained, so those count only once the sweep has grown by a tenth.
bool SpaceLearner::calls_for_learning(const Trial& run) const {
  const Experiment& experiment = recorder_->experiment();
  if (run_number(run.id) > 0 || !shows_space(run, experiment.configuration())) return false;
  const TrialId trials = experiment.next_id();
  if (!trials_at_learning_ || (run.is_concluded() && trials <= kTrialsAlwaysLearntFrom)) return true;
  const Space& space = experiment.spec().space;
  return !covers(space, run) || (trials > *trials_at_learning_ * 11 / 10 && leaves_out_active(space, run));
}

bool SpaceLearner::tend() {
  const Experiment& experiment = recorder_->experiment();
  const Spec& spec = experiment.spec();
  std::vector<Constraint> constraints = spec.constraints;
  bool must_learn = false;
  for (const TrialId id : recorder_->take_declaring()) {
    add_reported_constraints(experiment.run(id), constraints);
    must_learn = must_learn || calls_for_learning(experiment.run(id));
  }
  std::optional<Space> space;
  if (must_learn) {
    RunList runs;
    for (TrialId id = 0; id < experiment.next_id(); ++id) {
      if (shows_space(experiment.run(id), experiment.configuration())) runs.emplace_back(experiment.run(id));
    }
    space = learn_space(runs);
    trials_at_learning_ = experiment.next_id();
    if (identical(to_value(*space), to_value(spec.space))) space.reset();
  }
  if (!space && constraints.size() == spec.constraints.size()) return false;
  auto next = std::make_shared<Configuration>(experiment.configuration());
  if (space) next->spec.space = std::move(*space);
  next->spec.constraints = std::move(constraints);
  recorder_->record(kNoTrial, Configured{next});
  recorder_->ask(SpaceLearnt{std::move(next)});
  for (TrialId id = 0; id < experiment.next_id(); ++id) recorder_->tell_of(id);
  return true;
}

}  // namespace trimtab
