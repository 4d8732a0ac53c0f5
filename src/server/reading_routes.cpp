#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/ranking.h"
#include "exchange/trial_table.h"
#include "pipeline/run_record.h"
#include "search/importance.h"
#include "server/api.h"
#include "server/events.h"
#include "server/logs.h"
#include "views/summaries.h"
#include "views/summary.h"
#include "views/trial_query.h"

namespace trimtab::server {
namespace {

constexpr std::int64_t kUsualPoints = 200;
constexpr std::int64_t kMostPoints = 10'000;
constexpr std::size_t kMostCurves = 200;
constexpr std::int64_t kRefits = 64;
constexpr std::int64_t kUsualLogBytes = 64 << 10;
constexpr std::int64_t kMostLogBytes = 4 << 20;

using State = Followed::State;
using View = std::function<Value(State&, const Call&)>;

Followed::Revision revision_in(const Call& call) { return call.number("revision", 0, INT64_MAX); }

Reply shared_answer(Catalog& catalog, const Call& call, const View& view) {
  std::string key = call.request.path;
  for (const auto& [name, value] : call.request.query) {
    if (name != "token" && name != "revision")
      key += fmt::format("&{}={}", http::percent_encoded(name), http::percent_encoded(value));
  }
  const auto reader = [&](State& state) { return view(state, call); };
  return http::Response{.body =
                            catalog.follow(sweep_dir_of(catalog, call))->read_shared(key, reader, revision_in(call))};
}

// The part of a list that `offset` and `limit` ask for; without them, all of it.
Value part_of(Value list, const Call& call) {
  Value::List& items = list.as_list();
  const std::int64_t offset = std::min(call.number("offset", 0, INT64_MAX).value_or(0), std::ssize(items));
  items.erase(items.begin(), items.begin() + offset);
  items.erase(items.begin() + std::min(call.number("limit", 0, INT64_MAX).value_or(INT64_MAX), std::ssize(items)),
              items.end());
  return list;
}

// Holds only the reports that `offset` and `limit` ask for.
Value reports_of_trial(State& state, const Call& call) {
  const Trial& trial = trial_of(state.views, call);
  std::int64_t to_skip = call.number("offset", 0, INT64_MAX).value_or(0);
  const std::int64_t limit = call.number("limit", 0, INT64_MAX).value_or(INT64_MAX);
  Value::List reports;
  for_each_report(state.views, trial, [&](Value report) {
    if (to_skip-- <= 0 && std::ssize(reports) < limit) reports.push_back(std::move(report));
  });
  return reports;
}

Value best(State& state, const Call& /*call*/) {
  const Trial* trial = best_trial(state.views.experiment());
  if (trial == nullptr) throw http::Refusal(404, "there is no best trial: " + state.views.no_best_reason());
  return state.views.best(*trial);
}

Value pareto(State& state, const Call& call) {
  Value front = Value::list();
  for (const Trial* trial : pareto_front(state.views.experiment())) front.push(listed_trial(state.views, *trial));
  return part_of(std::move(front), call);
}

Value curves(State& state, const Call& call) {
  const std::string metric = call.request.parameter("metric").value_or(state.views.spec().objectives.front().metric);
  const auto points = static_cast<std::size_t>(call.number("points", 4, kMostPoints).value_or(kUsualPoints));
  const auto named = call.request.parameter("ids");
  const std::vector<TrialId> ids = named ? parse_ids(*named) : std::vector<TrialId>();
  if (ids.empty() || ids.size() > kMostCurves) {
    throw InputError(fmt::format("name from 1 to {} trials, as in ids=0,1,2", kMostCurves));
  }
  Value all = Value::list();
  for (const TrialId id : ids)
    all.push(state.curves.curve(state.views, state.views.experiment().trial(id), metric, points));
  return all;
}

Value log_piece(State& state, const Call& call) {
  const Trial& trial = trial_of(state.views, call);
  const std::int64_t last = std::max<std::int64_t>(0, trial.key().attempt);
  const std::int64_t attempt = call.number("attempt", 0, last).value_or(last);
  const std::int64_t workers = trial.attempts.empty() ? 1 : trial.attempts[attempt].size();
  return read_log(state.views.state_dir(), {trial.id, attempt, call.number("rank", 0, workers - 1).value_or(0)},
                  {.offset = call.number("offset", 0, INT64_MAX),
                   .bytes = call.number("limit", 4, kMostLogBytes).value_or(kUsualLogBytes),
                   .check = call.request.parameter("check")});
}

// Fitting the model takes long enough that others should not wait for it. While a large sweep runs, it is fitted again
// only when the results have grown by about one part in kRefits.
Value importance(Catalog& catalog, const Call& call) {
  const auto followed = catalog.follow(sweep_dir_of(catalog, call));
  std::size_t objective = 0;
  const Value version = followed->read(
      [&](State& state) {
        const Experiment& experiment = state.views.experiment();
        objective = objective_index(state.views.spec(), call.request.parameter("metric"));
        const std::int64_t results = experiment.count(TrialState::kSucceeded) + experiment.count(TrialState::kStopped) +
                                     experiment.count(TrialState::kFailed) + experiment.count(TrialState::kTimedOut);
        const auto grain = state.views.is_running() ? std::bit_ceil(static_cast<std::uint64_t>(results / kRefits)) : 1;
        return fmt::format("{} {} {}", experiment.configuration().experiment_id, state.views.configured_at(),
                           results - (results % static_cast<std::int64_t>(grain)));
      },
      revision_in(call));
  return followed->work_out_once(fmt::format("importance {}", objective), version.as_string(), [&] {
    std::vector<Observation> trials;
    Configuration configuration;
    followed->read(
        [&](State& state) {
          configuration = state.views.experiment().configuration();
          for (const Trial& trial : state.views.experiment().trials())
            trials.push_back(observation_of(trial, configuration.spec));
          return Value();
        },
        revision_in(call));
    return importance_view(parameter_importance(configuration.spec.space, trials, objective,
                                                static_cast<std::uint64_t>(configuration.seed)));
  });
}

Reply export_trials(Catalog& catalog, const Call& call) {
  const std::string format = call.request.parameter("format").value_or("csv");
  if (format != "csv" && format != "json")
    throw InputError(fmt::format("'format' is csv or json (found '{}')", format));
  const Value text = catalog.follow(sweep_dir_of(catalog, call))->read([&format](State& state) {
    std::string body;
    const auto write = [&body](std::string_view piece) { body += piece; };
    format == "csv" ? write_trials_as_csv(state.views.trials(), state.views.spec(), write)
                    : write_trials_as_json(state.views.trials(), 0, write);
    return Value(std::move(body));
  });
  return http::Response{
      .body = text.as_string(),
      .content_type = format == "csv" ? "text/csv; charset=utf-8" : "application/json",
      .headers = {{"Content-Disposition", fmt::format("attachment; filename=\"{}.{}\"",
                                                      http::percent_encoded(call.part("experiment")), format)}}};
}

Reply status(Catalog& catalog, const Call& call) {
  const std::string root = catalog.state_dir(call.part("experiment"));
  if (is_pipeline_folder(root) && !call.request.parameter("step")) return pipeline_status(root, read_run_record(root));
  return shared_answer(catalog, call, [](State& state, const Call&) { return state.views.status(); });
}

Reply events(Catalog& catalog, const Call& call) {
  const auto header = call.request.header("last-event-id");
  static_cast<void>(catalog.state_dir(call.part("experiment")));
  return event_stream(catalog, call.part("experiment"), call.request.parameter("step"),
                      header ? header : call.request.parameter("last_event_id"));
}

}  // namespace

std::string sweep_dir_of(const Catalog& catalog, const Call& call) {
  return catalog.sweep_dir(call.part("experiment"), call.request.parameter("step"));
}

const Trial& trial_of(const Views& views, const Call& call) {
  try {
    const auto id = parse_integer(call.part("trial"));
    if (!id) throw InputError(fmt::format("a trial's id is a whole number (found '{}')", call.part("trial")));
    return views.experiment().trial(*id);
  } catch (const InputError& error) {
    throw http::Refusal(404, error.what());
  }
}

Value list_experiments(const Catalog& catalog) {
  Value all = Value::list();
  for (const Catalog::Entry& entry : catalog.entries()) {
    Value status = list_entry(entry.state_dir, [&entry] { return Summary(entry.state_dir).status(); });
    status.set("id", entry.id);
    all.push(std::move(status));
  }
  return all;
}

void add_reading_routes(Router& router, Catalog& catalog) {
  const std::string root = "/experiments/{experiment}";
  const auto add_view = [&](const char* path, View view) {
    router.add("GET", root + path,
               [&catalog, view = std::move(view)](const Call& call) { return shared_answer(catalog, call, view); });
  };
  const auto add_summary = [&](const char* path, Value (*summary)(const Views&)) {
    add_view(path, [summary](State& state, const Call&) { return summary(state.views); });
  };
  router.add("GET", "/experiments", [&catalog](const Call&) { return list_experiments(catalog); });
  router.add("GET", root, [&catalog](const Call& call) { return status(catalog, call); });
  router.add("GET", root + "/events", [&catalog](const Call& call) { return events(catalog, call); });
  router.add("GET", root + "/export", [&catalog](const Call& call) { return export_trials(catalog, call); });
  router.add("GET", root + "/importance", [&catalog](const Call& call) { return importance(catalog, call); });
  router.add("GET", root + "/trials/{trial}/log", [&catalog](const Call& call) {
    return catalog.follow(sweep_dir_of(catalog, call))
        ->read([&call](State& state) { return log_piece(state, call); }, revision_in(call));
  });

  add_summary("/config", [](const Views& views) { return to_value(views.spec()); });
  add_summary("/overview", overview);
  add_summary("/history", history);
  add_summary("/timeline", timeline);
  add_summary("/population", population);
  add_view("/best", best);
  add_view("/pareto", pareto);
  add_view("/curves", curves);
  add_view("/checkpoints", [](State& state, const Call& call) { return part_of(state.views.checkpoints(), call); });
  add_view("/trials", [](State& state, const Call& call) { return query_trials(state.views, call); });
  add_view("/trials/{trial}",
           [](State& state, const Call& call) { return state.views.best(trial_of(state.views, call)); });
  add_view("/trials/{trial}/metrics", reports_of_trial);
  add_view("/trials/{trial}/lineage",
           [](State& state, const Call& call) { return state.views.lineage(trial_of(state.views, call)); });
  add_view("/trials/{trial}/checkpoints",
           [](State& state, const Call& call) { return state.views.checkpoints(&trial_of(state.views, call)); });
}

}  // namespace trimtab::server
