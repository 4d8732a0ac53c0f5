#include "python/study.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/nni/space.h"
#include "core/delivery.h"
#include "core/error.h"
#include "core/json.h"
#include "core/ranking.h"
#include "os/clock.h"
#include "python/study_spec.h"
#include "search/importance.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// Throws unless the objectives and the constrained metrics, where given, are numbers.
Value checked_metrics(const Value& given, const Spec& spec) {
  Value metrics = flatten_metrics(given);
  const auto check = [&metrics](const std::string& name) {
    if (metrics[name].is_null() || metric_number(metrics[name])) return;
    throw InputError(fmt::format("'{}' must be a number (found {})", printable(name), to_json(metrics[name])));
  };
  for (const Objective& objective : spec.objectives) check(objective.metric);
  for (const Constraint& constraint : spec.constraints) check(constraint.metric);
  return metrics;
}

// Empty if the result has every objective.
std::string missing_objective(const Result& result, const Spec& spec) {
  for (const Objective& objective : spec.objectives) {
    if (result.value(objective)) continue;
    std::vector<std::string> names;
    for (const Member& member : result.metrics.members()) names.push_back(member.key);
    return fmt::format("ended without the objective '{}' (it reported {})", objective.metric,
                       names.empty() ? "nothing" : join(names, ", "));
  }
  return {};
}

// The one answer of this kind; an advisor's failure becomes an exception.
template <typename Answer>
Answer consult(Advisor& advisor, const Question& question) {
  std::optional<Advice> advice = advisor.answer(question);
  if (!advice) throw std::logic_error("an advisor left its question unanswered");
  Answer answer = std::get<Answer>(std::move(*advice));
  if (!answer.failure.empty()) throw std::runtime_error(answer.failure);
  return answer;
}

}  // namespace

Study::Study(const Value& settings) {
  Spec spec = study_spec(native_space(settings["space"]), settings);
  if (const std::string dir = settings["dir"].string_or_empty(); !dir.empty()) {
    lock_.emplace(hold_state_folder(dir, Holder::Role::kStudy));
    journal_.emplace(Journal::open_to_write(dir));
    recorder_ = Recorder(journal_->load());
  }
  const auto configuration =
      std::make_shared<const Configuration>(study_configuration(std::move(spec), recorder_.experiment()));
  searcher_ = make_search_advisor(*configuration);
  scheduler_ = make_schedule_advisor(*configuration);
  decision_steps_ = scheduler_traits(*configuration).decision_steps;
  check_open();
  recorder_.record(kNoTrial, Configured{configuration});
  recorder_.record(kNoTrial, RunStarted{});
  resume();
  commit();
}

void Study::resume() {
  const Experiment& experiment = recorder_.experiment();
  for (const Trial& trial : experiment.trials()) {
    advise(observation_of(trial, experiment.spec()));
    if (trial.state == TrialState::kRunning) {
      recorder_.change_state(trial, TrialState::kQueued, "its study was closed before it had a result");
    }
  }
  if (!journal_ || !scheduler_) return;
  for (const Progress& report : journal_->learning_curves(experiment)) advise(report);
}

Value Study::ask() {
  check_open();
  const Trial* trial = recorder_.next_in_queue();
  if (trial == nullptr) {
    auto suggestion = consult<Suggestion>(*searcher_, AskSuggestion{recorder_.experiment().next_id()});
    if (!suggestion.params) return {};
    if (suggestion.searcher != recorder_.experiment().status().searcher) {
      recorder_.record(kNoTrial, SearcherDescribed{suggestion.searcher});
    }
    trial = &recorder_.create({.params = std::move(*suggestion.params)});
  }
  recorder_.change_state(*trial, TrialState::kRunning, "");
  commit();
  return view(*trial);
}

bool Study::report(TrialId id, std::int64_t step, const Value& metrics) {
  const Trial& trial = unfinished(id);
  if (step < 0) throw InputError(fmt::format("a step must be 0 or more (found {})", step));
  if (!trial.is_live()) return true;
  const Objective& objective = recorder_.spec().objectives.front();
  Reported reported{.step = step, .metrics = checked_metrics(metrics, recorder_.spec())};
  const auto value = scheduler_ ? metric_number(reported.metrics[objective.metric]) : std::nullopt;
  // A trial that was handed out again may start over.
  const std::int64_t judged =
      step < trial.result.step ? step - 1 : std::min(trial.result.decision_step, trial.result.step);
  const bool decisive = reported.decisive = value && decision_steps_.reached(judged, step);
  recorder_.record(id, std::move(reported));
  if (value) advise(trial.progress_at(step, objective.loss_of(*value)));
  const bool ends = decisive && carry_out(trial, consult<Decisions>(*scheduler_, AskVerdict{id}).decisions.at(0));
  commit();
  return ends;
}

bool Study::carry_out(const Trial& trial, const Decision& decision) {
  if (decision.action == Decision::Action::kContinue) return false;
  const bool finished = decision.action == Decision::Action::kFinish;
  recorder_.change_state(trial, finished ? TrialState::kSucceeded : TrialState::kStopped, decision.reason,
                         decision.predicted_loss);
  untold_.insert(trial.id);
  return true;
}

Value Study::tell(TrialId id, const Value& metrics) {
  const Trial& trial = unfinished(id);
  conclude(trial, checked_metrics(metrics, recorder_.spec()));
  untold_.erase(id);
  commit();
  return view(trial);
}

void Study::conclude(const Trial& trial, const Value& metrics) {
  Value news = Value::map();
  for (const auto& [name, value] : metrics.members()) {
    if (value != trial.result.metrics[name]) news.set(name, value);
  }
  if (!news.members().empty()) {
    recorder_.record(trial.id,
                     Reported{.step = std::max<std::int64_t>(trial.result.step, 1), .metrics = std::move(news)});
  }
  if (!trial.is_live()) {
    recorder_.change_state(trial, trial.state, trial.reason, trial.predicted_loss);
  } else if (std::string missing = missing_objective(trial.result, recorder_.spec()); !missing.empty()) {
    recorder_.change_state(trial, TrialState::kFailed, std::move(missing));
  } else {
    recorder_.change_state(trial, TrialState::kSucceeded, "");
  }
}

Value Study::abandon(TrialId id, TrialState state, const std::string& reason) {
  const Trial& trial = unfinished(id);
  recorder_.change_state(trial, state, reason);
  untold_.erase(id);
  commit();
  return view(trial);
}

Value Study::add(const Params& params, const Value& metrics) {
  check_open();
  if (!params.is_map()) throw InputError("params must be a dict (found " + to_json(params) + ")");
  const Experiment& experiment = recorder_.experiment();
  const bool waits = metrics.members().empty();
  const Value checked = checked_metrics(metrics, experiment.spec());
  Random fill(static_cast<std::uint64_t>(experiment.configuration().seed),
              static_cast<std::uint64_t>(experiment.next_id()));
  const Trial& trial = recorder_.create({.source = waits ? TrialSource::kManual : TrialSource::kImported,
                                         .params = experiment.spec().space.complete(
                                             as_stored(experiment.spec().space, params), waits ? &fill : nullptr)});
  if (!waits) conclude(trial, checked);
  commit();
  return view(trial);
}

void Study::close() {
  if (closed_) return;
  check_open();
  const bool unfinished = !recorder_.running().empty();
  recorder_.record(kNoTrial,
                   RunEnded{unfinished ? RunState::kInterrupted : RunState::kFinished, "the study was closed"});
  commit();
  closed_ = true;
  journal_.reset();
  lock_.reset();
}

const Trial& Study::unfinished(TrialId id) {
  check_open();
  const Trial& trial = recorder_.experiment().trial(id);
  if (trial.is_live() || untold_.contains(id)) return trial;
  throw InputError(
      fmt::format("trial {} has already ended, as {}; use add() to record another result", id, name_of(trial.state)));
}

void Study::advise(const Question& question) {
  searcher_->answer(question);
  if (scheduler_) scheduler_->answer(question);
}

void Study::commit() {
  Output output = recorder_.take_output();
  recorder_.take_changed();
  for (const Question& question : output.questions) advise(question);
  if (!journal_) return;
  std::ranges::move(output.events, std::back_inserter(unsaved_));
  journal_->append(unsaved_, recorder_.experiment());
  unsaved_.clear();
}

void Study::check_open() {
  if (closed_) throw InputError("this study is closed; make a new Study with the same dir to go on");
  recorder_.set_time(os::now_ms());
}

Value Study::view(const Trial& trial) const {
  Value::List values;
  for (const Objective& objective : recorder_.spec().objectives) values.emplace_back(trial.result.value(objective));
  Value fields = Value::map({{"id", trial.id},
                             {"state", name_of(trial.state)},
                             {"reason", trial.reason},
                             {"source", name_of(trial.source)},
                             {"value", values.front()},
                             {"values", values},
                             {"step", trial.result.step},
                             {"metrics", trial.result.metrics.members()},
                             {"feasible", broken_constraint(trial.result, recorder_.spec()) == nullptr}});
  fields.set("params", as_delivered(recorder_.spec().space, trial.params));
  return fields;
}

Value Study::trial(TrialId id) const { return view(recorder_.experiment().trial(id)); }

Value Study::trials() const {
  Value views = Value::list();
  for (const Trial& trial : recorder_.experiment().trials()) views.push(view(trial));
  return views;
}

Value Study::best() const {
  const Trial* trial = best_trial(recorder_.experiment());
  return trial == nullptr ? Value() : view(*trial);
}

Value Study::pareto() const {
  Value views = Value::list();
  for (const Trial* trial : pareto_front(recorder_.experiment())) views.push(view(*trial));
  return views;
}

Value Study::importance(std::size_t objective) const {
  Value shares = Value::map();
  for (const auto& [name, share] : parameter_importance(recorder_.experiment(), objective)) shares.set(name, share);
  return shares;
}

}  // namespace trimtab
