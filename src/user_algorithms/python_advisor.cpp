#include "user_algorithms/python_advisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/error.h"
#include "core/param_shapes.h"
#include "core/region.h"
#include "schedule/scheduler.h"
#include "search/staged.h"
#include "store/journal.h"
#include "user_algorithms/algorithm_process.h"
#include "user_algorithms/compatibility.h"

namespace trimtab {
namespace {

// A searcher that takes longer than this is shown as what the sweep waits for.
constexpr Millis kTimeBeforeFirstNotice = 5000;
constexpr Millis kTimeBetweenNotices = 60'000;

ComponentSchema python_schema(bool searches) {
  using Type = OptionSchema::Type;
  ComponentSchema schema{
      .name = std::string(kPythonAlgorithm),
      .help = "a class of your own",
      .options = {{.name = "python", .type = Type::kText, .required = true, .help = "the class, as module:Class"},
                  {.name = "args", .type = Type::kMap, .fallback = Value::map(), .help = "for its constructor"},
                  {.name = "path", .type = Type::kText, .fallback = ".", .help = "the folder of its module"},
                  {.name = "interpreter", .type = Type::kText, .fallback = "python3", .help = "the Python to run it"},
                  {.name = "gpus", .type = Type::kTextList, .help = "the cards that it may see"},
                  {.name = "timeout",
                   .type = Type::kDuration,
                   .fallback = searches ? 600'000 : 60'000,
                   .help = "for one answer"}},
      .several_objectives = searches};
  if (searches) schema.options.push_back(compatibility::space_option());
  return schema;
}

void check_class_name(const Component& algorithm) {
  const std::string& name = algorithm.options["python"].as_string();
  const std::vector<std::string> parts = split(name, ':');
  if (parts.size() == 2 && !parts[0].empty() && !parts[1].empty() && !parts[0].ends_with(".py") &&
      parts[0].find('/') == std::string::npos)
    return;
  throw InputError(
      printable(fmt::format("'python' must be a module and a class, as in my_tuner:MyTuner for my_tuner.py; 'path' "
                            "names its folder (found '{}')",
                            name)));
}

// Holds reports with all their metrics until the algorithm is told of them, for scripts whose protocol passes reports
// on whole. A searcher gets each trial's final report, and a scheduler the others.
class WholeReports {
 public:
  // Starts with the reports in the journal, since the algorithm is taken through the experiment's past.
  WholeReports(const Experiment& experiment, const std::string& state_dir, bool finals) : finals_(finals) {
    if (!experiment.spec().protocols.any(&ProtocolTraits::whole_reports) || experiment.trials().empty()) return;
    Journal journal = Journal::open_to_read(state_dir);
    for (TrialId id = 0; id < experiment.next_id(); ++id) {
      const Trial& trial = experiment.run(id);
      if (trial.result.metrics.members().size() <= 1) continue;
      journal.for_each_event_of(trial.id, [&](const Event& event) {
        const auto* report = std::get_if<Reported>(&event.body);
        if (report != nullptr && counts(*report, trial, experiment.spec()))
          note({trial.id, report->step, report->metrics, report->final});
      });
    }
  }

  void note(const WholeReport& report) {
    if (report.final == finals_ && !report.metrics.members().empty())
      waiting_.try_emplace({report.trial, finals_ ? 0 : report.step}, report.metrics);
  }

  // Removes and returns the metrics of a report; null if there is no such report.
  Value take(TrialId trial, std::int64_t step = 0) {
    auto entry = waiting_.extract({trial, step});
    return entry ? std::move(entry.mapped()) : Value();
  }

 private:
  bool finals_;
  std::map<std::pair<TrialId, std::int64_t>, Value> waiting_;
};

// An algorithm knows the space from JSON, so it names an option such as infinity or a tuple by what JSON made of it.
Params with_listed_options(Params params, const Space& space) {
  for (auto& [name, value] : params.as_map()) {
    const auto index = space.index_of(name);
    if (index && !space[*index].is_numeric()) value = space[*index].admit(value).value_or(value);
  }
  return params;
}

// An algorithm that knows nothing of shares gives weights. Anything else is left as it is.
Params with_scaled_shares(Params params, const Space& space) {
  Point weights(space.size());
  for (const Space::Shares& shares : space.shares()) {
    for (std::size_t index = shares.first; index < shares.first + shares.count; ++index) {
      const Value& weight = params[space[index].name];
      weights[index] = weight.is_number() && weight.as_number() >= 0 ? weight.as_number() : NAN;
    }
    const std::span<const double> own = std::span(weights).subspan(shares.first, shares.count);
    if (!std::ranges::all_of(own, [](double weight) { return std::isfinite(weight); })) continue;
    shares.scale(weights);
    for (std::size_t index = shares.first; index < shares.first + shares.count; ++index)
      params.set(space[index].name, weights[index]);
  }
  return params;
}

// What a searcher and a scheduler in Python share: the process, which starts with the first message, and its failure.
class PythonAdvisor : public Advisor {
 public:
  PythonAdvisor(const Experiment& experiment, const std::string& state_dir, const std::string& role)
      : configuration_(experiment.configuration()),
        options_(python_schema(role == "search")
                     .with_defaults((role == "search" ? spec().search : spec().scheduler).options)),
        state_dir_(os::absolute_path(state_dir)),
        log_path_(state_dir + "/logs/" + role + ".log") {
    Value suggested = Value::list();
    for (const Trial& trial : experiment.trials()) {
      if (trial.source == TrialSource::kSearch) suggested.push(trial.id);
    }
    const Value sweep = Value::map({{"space", to_value(spec().space)},
                                    {"rules", Value::list_of(spec().space.rules())},
                                    {"objectives", to_value(spec())["objective"]},
                                    {"seed", configuration_.seed},
                                    {"suggested", std::move(suggested)}});
    start_ = Value::map({{"type", "start"},
                         {"protocol", 1},
                         {"role", role},
                         {"class", options_["python"]},
                         {"path", os::absolute_path(options_["path"].as_string(), configuration_.folder)},
                         {"args", options_["args"]},
                         {"sweep", sweep}});
    compatibility::extend_start_message(start_, spec().space, options_);
  }

 protected:
  [[nodiscard]] const Spec& spec() const { return configuration_.spec; }
  [[nodiscard]] std::uint64_t seed() const { return static_cast<std::uint64_t>(configuration_.seed); }
  [[nodiscard]] const std::string& name() const { return options_["python"].as_string(); }
  [[nodiscard]] Millis timeout() const { return options_["timeout"].as_int(); }
  // Why the process failed; empty while it works. It is never restarted, since the algorithm's state was in it.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  void send(const Value& message) {
    if (!failure_.empty()) return;
    try {
      if (!process_) {
        process_.emplace(program(), log_path_);
        process_->send(start_);
      }
      process_->send(message);
    } catch (const std::runtime_error& error) {
      fail(error.what());
    }
  }

  void tell(const Observation& trial, const Value& metrics) {
    constexpr std::array kStates = {"pending", "paused", "succeeded", "stopped", "failed", "canceled"};
    Value values = Value::list();
    for (std::size_t index = 0; index < trial.losses.size(); ++index)
      values.push(spec().objectives[index].value_of(trial.losses[index]));
    Value view = Value::map({{"id", trial.id},
                             {"params", params_for_trial(spec().space, trial.params)},
                             {"state", kStates.at(static_cast<std::size_t>(trial.status))},
                             {"values", std::move(values)},
                             {"metrics", metrics.members()},
                             {"step", trial.step}});
    compatibility::extend_trial_view(view, configuration_.experiment_id, trial.id);
    send(Value::map({{"type", "observe"}, {"trial", view}}));
  }

  // Returns nullopt after a failure, and when there is no reply yet.
  std::optional<Value> receive(Millis patience) try {
    return process_ ? process_->receive(patience) : std::nullopt;
  } catch (const std::runtime_error& error) {
    fail(error.what());
    return std::nullopt;
  }

  std::string describe_silence(Millis duration) {
    const std::string stack = process_ ? process_->current_stack() : "";
    return fmt::format("no answer for {}{}{}", format_duration(duration), stack.empty() ? "" : "\n", stack);
  }

  void time_out() { fail("its 'timeout' has passed with " + describe_silence(timeout())); }

 private:
  [[nodiscard]] os::Program program() const {
    os::Program program{
        .argv = {options_["interpreter"].as_string()}, .env = os::environment(), .working_dir = configuration_.folder};
    std::vector<std::string> own = compatibility::environment(state_dir_);
    if (!options_["gpus"].is_null()) {
      const std::string ids = join(options_["gpus"].strings(), ",");
      own.push_back("CUDA_VISIBLE_DEVICES=" + ids);
      if (os::environment_variable("HIP_VISIBLE_DEVICES")) own.push_back("HIP_VISIBLE_DEVICES=" + ids);
    }
    for (std::string& variable : own) {
      std::erase_if(*program.env, [&](const std::string& other) {
        return other.starts_with(variable.substr(0, variable.find('=') + 1));
      });
      program.env->push_back(std::move(variable));
    }
    if (program.argv.front().find('/') != std::string::npos)
      program.argv.front() = os::absolute_path(program.argv.front(), configuration_.folder);
    return program;
  }

  void fail(const std::string& cause) {
    failure_ = fmt::format("{} (its output is in {}): {}", name(), log_path_, cause);
    process_.reset();
  }

  Configuration configuration_;
  Value options_;
  std::string state_dir_;
  std::string log_path_;
  Value start_;
  std::optional<AlgorithmProcess> process_;
  std::string failure_;
};

class PythonSearcher final : public PythonAdvisor {
 public:
  PythonSearcher(const Experiment& experiment, const std::string& state_dir)
      : PythonAdvisor(experiment, state_dir, "search"), finals_(experiment, state_dir, true) {}

  std::optional<Advice> answer(const Question& question) override {
    if (const auto* report = std::get_if<WholeReport>(&question)) finals_.note(*report);
    if (const auto* observation = observation_in(question, Observation::Audience::kSearcher);
        observation != nullptr && is_news(*observation)) {
      const bool has_ended = observation->status > Observation::Status::kPaused;
      const Value result = has_ended ? finals_.take(observation->id) : Value();
      tell(*observation,
           result.is_null() || observation->audience != Observation::Audience::kBoth ? observation->metrics : result);
      is_outdated_ = true;
    }
    const auto* ask = std::get_if<AskSuggestion>(&question);
    return ask != nullptr ? std::optional<Advice>(suggest_allowed(ask->trial)) : std::nullopt;
  }

 private:
  // Each run of a repeated trial brings an observation, but a searcher that was told of an end twice would count two
  // results.
  bool is_news(const Observation& observation) {
    const auto [told, is_first] = told_.try_emplace(observation.id, observation.status);
    return std::exchange(told->second, observation.status) != observation.status || is_first ||
           observation.audience == Observation::Audience::kBoth;
  }

  // A suggestion that breaks a rule is rejected, and the searcher is asked again. If it finds no allowed point by
  // itself, the trial gets one near its last suggestion.
  Suggestion suggest_allowed(TrialId id) {
    constexpr int kMostRejections = 1000;
    constexpr int kMostRepeats = 20;
    Params last;
    for (int repeats = 0;; ++rejections_) {
      Suggestion suggestion = suggest(id);
      const std::string broken = suggestion.params ? spec().space.broken_rule(*suggestion.params) : "";
      if (!broken.empty()) {
        send(Value::map({{"type", "reject"}, {"trial", id}, {"reason", broken}}));
        repeats = *suggestion.params == last ? repeats + 1 : 0;
        last = *suggestion.params;
        if (repeats < kMostRepeats && rejections_ < kMostRejections) continue;
        suggestion = allowed_near(id, last, broken);
      }
      if (!suggestion.is_computing) rejections_ = 0;
      return suggestion;
    }
  }

  [[nodiscard]] Suggestion allowed_near(TrialId id, Params params, const std::string& broken) const {
    const Space& space = spec().space;
    Random random(seed(), static_cast<std::uint64_t>(id));
    const auto point = space.encode(params);
    if (!point) return {.failure = fmt::format("{} keeps suggesting points outside the space, and {}", name(), broken)};
    const Params allowed = space.decode(space.region().nearest(*point, random).value_or(*point));
    for (const Parameter& parameter : space.parameters()) params.erase(parameter.name);
    Params merged = allowed;
    for (const auto& [key, value] : params.members()) merged.set(key, value);
    return {.params = std::move(merged),
            .searcher = name(),
            .reason = fmt::format("the allowed point near a suggestion of {}, since {}", name(), broken)};
  }

  Suggestion suggest(TrialId id) {
    const Millis patience = waited_ == 0 ? kTimeBeforeFirstNotice : kTimeBetweenNotices;
    if (waited_ == 0) {
      send(Value::map({{"type", "suggest"}, {"trial", id}}));
      is_outdated_ = false;
    }
    const Millis allowed = std::max<Millis>(1, std::min(patience, timeout() - waited_));
    if (const auto reply = receive(allowed)) {
      waited_ = 0;
      if ((*reply)["params"].is_map()) {
        const Space& space = spec().space;
        const Params flat = params_for_storage(space, (*reply)["params"]);
        return {.params = with_scaled_shares(with_listed_options(flat, space), space), .searcher = name()};
      }
      // The searcher had nothing to suggest, but did not yet know of the trials that ended while it was thinking.
      if (is_outdated_) return suggest(id);
      return {.searcher = name(), .reason = name() + " has nothing more to suggest"};
    }
    waited_ += allowed;
    if (failure().empty() && waited_ >= timeout()) time_out();
    if (!failure().empty()) return {.failure = failure()};
    return {.reason = fmt::format("waiting for the searcher {}, which has given {}", name(), describe_silence(waited_)),
            .is_computing = true};
  }

  WholeReports finals_;
  std::map<TrialId, Observation::Status> told_;
  Millis waited_ = 0;   // how long the open request for a suggestion has gone unanswered
  int rejections_ = 0;  // of suggestions for the next trial
  bool is_outdated_ = false;
};

class PythonScheduler final : public PythonAdvisor {
 public:
  PythonScheduler(const Experiment& experiment, const std::string& state_dir)
      : PythonAdvisor(experiment, state_dir, "scheduler"), reports_(experiment, state_dir, false) {}

  std::optional<Advice> answer(const Question& question) override {
    if (const auto* observation = observation_in(question, Observation::Audience::kScheduler)) {
      tell(*observation, observation->metrics);
      std::erase(paused_, observation->id);
      if (observation->status == Observation::Status::kPaused) paused_.push_back(observation->id);
    } else if (const auto* report = std::get_if<WholeReport>(&question)) {
      reports_.note(*report);
    } else if (const auto* progress = std::get_if<Progress>(&question)) {
      latest_[progress->trial] = *progress;
      send(Value::map({{"type", "report"},
                       {"trial", progress->trial},
                       {"step", progress->step},
                       {"value", value_of(*progress)},
                       {"metrics", reports_.take(progress->trial, progress->step).members()}}));
    } else if (const auto* ask = std::get_if<AskVerdict>(&question)) {
      return judge(ask->trial);
    } else if (std::holds_alternative<AskReview>(question)) {
      // This scheduler never pauses a trial, but may take over from a scheduler that did.
      Decisions all;
      for (const TrialId id : paused_) all.decisions.push_back({.trial = id});
      return all;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] double value_of(const Progress& report) const {
    return spec().objectives.front().value_of(report.loss);
  }

  // After a failure, which is reported once, every trial goes on.
  Decisions judge(TrialId id) {
    send(Value::map({{"type", "judge"}, {"trial", id}}));
    const auto reply = receive(timeout());
    if (!reply && failure().empty()) time_out();
    if (!reply)
      return std::exchange(has_told_failure_, true) ? Decisions() : Decisions{.failure = failure(), .is_broken = true};
    if (!(*reply)["stop"].is_true()) return {};
    const std::string own = (*reply)["reason"].string_or_empty();
    const std::string seen = fmt::format("it judged {} {} too poor to go on", spec().objectives.front().metric,
                                         format_number(value_of(latest_[id])));
    return {.decisions = {{id, Decision::Action::kStop,
                           fmt::format("{}: at step {}, {}", name(), latest_[id].step, own.empty() ? seen : own)}}};
  }

  WholeReports reports_;
  std::vector<TrialId> paused_;
  std::map<TrialId, Progress> latest_;
  bool has_told_failure_ = false;
};

}  // namespace

std::span<const ComponentSchema> all_searcher_schemas() {
  static const std::vector<ComponentSchema> kAll = [] {
    std::vector<ComponentSchema> all(searcher_schemas().begin(), searcher_schemas().end());
    all.insert(all.end(), staged_searcher_schemas().begin(), staged_searcher_schemas().end());
    all.push_back(python_schema(true));
    return all;
  }();
  return kAll;
}

std::span<const ComponentSchema> all_scheduler_schemas() {
  static const std::vector<ComponentSchema> kAll = [] {
    std::vector<ComponentSchema> all(scheduler_schemas().begin(), scheduler_schemas().end());
    all.push_back(python_schema(false));
    return all;
  }();
  return kAll;
}

void try_searcher(const Spec& spec) {
  if (spec.search.name == kPythonAlgorithm && !spec.learns_space) return check_class_name(spec.search);
  make_search_advisor({.spec = spec});
}

void try_scheduler(const Spec& spec) {
  if (spec.scheduler.name == kPythonAlgorithm) return check_class_name(spec.scheduler);
  make_schedule_advisor({.spec = spec});
}

std::unique_ptr<Advisor> search_advisor_for(const Experiment& experiment, const std::string& state_dir) {
  if (experiment.spec().search.name != kPythonAlgorithm) return make_search_advisor(experiment.configuration());
  return std::make_unique<PythonSearcher>(experiment, state_dir);
}

std::unique_ptr<Advisor> schedule_advisor_for(const Experiment& experiment, const std::string& state_dir) {
  if (experiment.spec().scheduler.name != kPythonAlgorithm) return make_schedule_advisor(experiment.configuration());
  return std::make_unique<PythonScheduler>(experiment, state_dir);
}

}  // namespace trimtab
