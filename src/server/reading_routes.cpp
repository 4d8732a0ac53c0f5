#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/ranking.h"
#include "exchange/trial_table.h"
#include "pipeline/run_record.h"
#include "search/importance.h"
#include "server/api.h"
#include "views/charts.h"
#include "views/log_piece.h"
#include "views/trial_files.h"
#include "views/trial_query.h"

namespace trimtab::server {
namespace {

constexpr std::int64_t kUsualPage = 100;
constexpr std::int64_t kLargestPage = 5000;
constexpr std::int64_t kUsualPoints = 200;
constexpr std::int64_t kMostPoints = 10'000;
constexpr std::size_t kMostCurves = 200;
constexpr std::size_t kMostFiles = 1000;
constexpr std::int64_t kRefits = 64;
constexpr std::int64_t kUsualLogBytes = 64 << 10;
constexpr std::int64_t kMostLogBytes = 4 << 20;

using State = ExperimentCache::State;
using ViewFunction = Value (*)(State&, const Call&);

ExperimentCache::Revision revision_in(const Call& call) { return call.number("revision", 0, INT64_MAX); }
std::int64_t offset_in(const Call& call) { return call.number("offset", 0, INT64_MAX).value_or(0); }
std::int64_t limit_in(const Call& call) { return call.number("limit", 0, INT64_MAX).value_or(INT64_MAX); }

TrialId parse_trial_id(const std::string& text) {
  if (const auto id = parse_integer(text)) return *id;
  throw InputError(fmt::format("a trial's id is a whole number (found '{}')", text));
}

// A query parameter such as "a,b,c".
std::optional<std::vector<std::string>> list_in(const Call& call, std::string_view name) {
  const auto text = call.request.parameter(name);
  return text ? std::optional(split(*text, ',')) : std::nullopt;
}

std::optional<std::vector<TrialId>> named_ids(const Call& call) {
  const auto words = list_in(call, "ids");
  if (!words) return std::nullopt;
  std::vector<TrialId> ids(words->size());
  std::ranges::transform(*words, ids.begin(), parse_trial_id);
  return ids;
}

Reply shared_answer(Catalog& catalog, const Call& call, ViewFunction view) {
  std::string key = call.request.path;
  for (const auto& [name, value] : call.request.query) {
    if (name != "token" && name != "revision")
      key += fmt::format("&{}={}", http::percent_encoded(name), http::percent_encoded(value));
  }
  const auto reader = [&](State& state) { return view(state, call); };
  return http::Response{.body =
                            catalog.follow(sweep_dir_of(catalog, call))->read_shared(key, reader, revision_in(call))};
}

Value trial_page(State& state, const Call& call) {
  const auto sample = call.number("sample", 1, kLargestPage);
  const TrialPage page =
      query_trials(state.views, {.ids = named_ids(call),
                                 .states = list_in(call, "state"),
                                 .filters = call.request.parameters("filter"),
                                 .search = call.request.parameter("search"),
                                 .sample = sample,
                                 .sort = call.request.parameter("sort").value_or("id"),
                                 .offset = offset_in(call),
                                 .limit = call.number("limit", 0, kLargestPage).value_or(sample.value_or(kUsualPage))});
  const std::vector<std::string> fields = list_in(call, "fields").value_or(std::vector<std::string>());
  Value answer = Value::map({{"total", page.total}, {"offset", offset_in(call)}, {"time", in_seconds(os::now_ms())}});
  Value& trials = answer.set("trials", Value::list());
  for (const Trial* trial : page.trials) trials.push(listed_trial(state.views, *trial, fields));
  return answer;
}

// Holds only the reports that `offset` and `limit` ask for.
const Trial& named_run(const ExperimentViews& views, const Call& call) {
  return chosen_run(named_trial(views, call), call.number("run", 0, kRunStride), views.spec());
}

Value reports_of_trial(State& state, const Call& call) {
  const Trial& trial = named_run(state.views, call);
  std::int64_t to_skip = offset_in(call);
  const std::int64_t limit = limit_in(call);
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

// Without `runs`, one nullopt asks for the run that stands for the trial.
std::vector<std::optional<std::int64_t>> named_runs(const Call& call) {
  const auto words = list_in(call, "runs");
  if (!words) return {std::nullopt};
  std::vector<std::optional<std::int64_t>> runs;
  runs.reserve(words->size());
  for (const std::string& word : *words) {
    if (runs.emplace_back(parse_integer(word)).value_or(-1) < 0)
      throw InputError(fmt::format("a run's number is a whole number from 0 (found '{}')", word));
  }
  return runs;
}

Value curves(State& state, const Call& call) {
  const std::string metric = call.request.parameter("metric").value_or(state.views.spec().objectives.front().metric);
  const auto points = static_cast<std::size_t>(call.number("points", 4, kMostPoints).value_or(kUsualPoints));
  const std::vector<TrialId> ids = named_ids(call).value_or(std::vector<TrialId>());
  if (ids.empty() || ids.size() > kMostCurves) {
    throw InputError(fmt::format("name from 1 to {} trials, as in ids=0,1,2", kMostCurves));
  }
  Value all = Value::list();
  const auto runs = named_runs(call);
  if (ids.size() * runs.size() > kMostCurves) throw InputError(fmt::format("ask for at most {} curves", kMostCurves));
  for (const TrialId id : ids) {
    for (const auto& run : runs) {
      const Trial& chosen = chosen_run(state.views.experiment().trial(id), run, state.views.spec());
      all.push(state.curves.curve(state.views, chosen, metric, points));
    }
  }
  return all;
}

Value front(State& state, const Call& call) {
  return front_view(state.views, list_in(call, "fields").value_or(std::vector<std::string>()), offset_in(call),
                    limit_in(call));
}

Reply files_of_trial(Catalog& catalog, const Call& call) {
  const auto followed = catalog.follow(sweep_dir_of(catalog, call));
  const ExperimentCache::Lock state = followed->lock(revision_in(call));
  return files_view(state->views, named_run(state->views, call), kMostFiles);
}

Reply log_piece(Catalog& catalog, const Call& call) {
  const auto followed = catalog.follow(sweep_dir_of(catalog, call));
  const ExperimentCache::Lock state = followed->lock(revision_in(call));
  const Trial& trial = named_run(state->views, call);
  const std::int64_t last = std::max<std::int64_t>(0, trial.key().attempt);
  const std::int64_t attempt = call.number("attempt", 0, last).value_or(last);
  const std::int64_t workers = trial.attempts.empty() ? 1 : trial.attempts[attempt].size();
  return read_log_piece(state->views.state_dir(), {trial.id, attempt, call.number("rank", 0, workers - 1).value_or(0)},
                        {.offset = call.number("offset", 0, INT64_MAX),
                         .bytes = call.number("limit", 4, kMostLogBytes).value_or(kUsualLogBytes),
                         .check = call.request.parameter("check")});
}

// Changes when the importances are due to be fitted again. While a large sweep runs, that is only when the results have
// grown by about one part in kRefits.
std::string importance_version(const ExperimentViews& views) {
  const Experiment& experiment = views.experiment();
  const std::int64_t results = experiment.count(TrialState::kSucceeded) + experiment.count(TrialState::kStopped) +
                               experiment.count(TrialState::kFailed) + experiment.count(TrialState::kTimedOut);
  const auto grain = views.is_running() ? std::bit_ceil(static_cast<std::uint64_t>(results / kRefits)) : 1;
  return fmt::format("{} {} {}", experiment.configuration().experiment_id, views.configured_at(),
                     results - (results % static_cast<std::int64_t>(grain)));
}

// Fitting the model takes long, so the experiment is not locked meanwhile.
Reply importance(Catalog& catalog, const Call& call) {
  const auto followed = catalog.follow(sweep_dir_of(catalog, call));
  const auto lock = [&] { return followed->lock(revision_in(call)); };
  const std::size_t objective = objective_index(lock()->views.spec(), call.request.parameter("metric"));
  const std::string version = importance_version(lock()->views);
  return followed->work_out_once(fmt::format("importance {}", objective), version, [&] {
    std::vector<Observation> trials;
    Configuration configuration;
    {
      const ExperimentCache::Lock state = lock();
      configuration = state->views.configuration();
      for (const Trial& trial : state->views.experiment().trials())
        trials.push_back(observation_of(trial, configuration.spec));
    }
    return importance_view(parameter_importance(configuration.spec.space, trials, objective,
                                                static_cast<std::uint64_t>(configuration.seed)));
  });
}

Reply export_trials(Catalog& catalog, const Call& call) {
  const std::string format = call.request.parameter("format").value_or("csv");
  if (format != "csv" && format != "json")
    throw InputError(fmt::format("'format' is csv or json (found '{}')", format));
  const auto followed = catalog.follow(sweep_dir_of(catalog, call));
  const ExperimentCache::Lock state = followed->lock();
  std::string body;
  const auto write = [&body](std::string_view piece) { body += piece; };
  format == "csv" ? write_trials_as_csv(state->views.trials(), state->views.spec(), write)
                  : write_trials_as_json(state->views.trials(), 0, write);
  return http::Response{
      .body = std::move(body),
      .content_type = format == "csv" ? "text/csv; charset=utf-8" : "application/json",
      .headers = {{"Content-Disposition", fmt::format("attachment; filename=\"{}.{}\"",
                                                      http::percent_encoded(call.part("experiment")), format)}}};
}

Reply status(Catalog& catalog, const Call& call) {
  const Value pipeline = catalog.status_if_pipeline(call.part("experiment"), call.request.parameter("step"));
  if (!pipeline.is_null()) return pipeline;
  return shared_answer(catalog, call, [](State& state, const Call&) { return state.views.status(); });
}

// What `trimtab list --json` prints, with an `id` in each entry.
Reply list_experiments(Catalog& catalog, const Call& /*call*/) {
  Value all = Value::list();
  for (const Catalog::Entry& entry : catalog.entries()) {
    Value status = list_entry(entry.state_dir, [&entry] { return Summary(entry.state_dir).status_without_verdict(); });
    status.set("id", entry.id);
    all.push(std::move(status));
  }
  return all;
}

}  // namespace

std::string sweep_dir_of(const Catalog& catalog, const Call& call) {
  return catalog.sweep_dir(call.part("experiment"), call.request.parameter("step"));
}

const Trial& named_trial(const ExperimentViews& views, const Call& call) try {
  return views.experiment().trial(parse_trial_id(call.part("trial")));
} catch (const InputError& error) {
  throw http::Refusal(404, error.what());
}

void add_reading_routes(Router& router, Catalog& catalog) {
  const std::string root = "/experiments/{experiment}";
  const auto add_route = [&](const std::string& path, Reply (*handler)(Catalog&, const Call&)) {
    router.add("GET", path, [&catalog, handler](const Call& call) { return handler(catalog, call); });
  };
  add_route("/experiments", list_experiments);
  add_route("/comparison", compare_sweeps);
  add_route(root, status);
  add_route(root + "/events", event_stream);
  add_route(root + "/export", export_trials);
  add_route(root + "/importance", importance);
  add_route(root + "/trials/{trial}/log", log_piece);
  add_route(root + "/trials/{trial}/files", files_of_trial);

  // Clients that ask for the same view at about the same time share one answer.
  const std::pair<const char*, ViewFunction> views[] = {
      {"/config", [](State& state, const Call&) { return to_value(state.views.spec()); }},
      {"/overview", [](State& state, const Call&) { return overview_view(state.views); }},
      {"/history", [](State& state, const Call&) { return history_view(state.views); }},
      {"/timeline", [](State& state, const Call&) { return timeline_view(state.views); }},
      {"/population", [](State& state, const Call&) { return population_view(state.views); }},
      {"/best", best},
      {"/curves", curves},
      {"/pareto", front},
      {"/checkpoints",
       [](State& state, const Call& call) {
         return slice(state.views.checkpoints(), offset_in(call), limit_in(call));
       }},
      {"/trials", trial_page},
      {"/trials/{trial}",
       [](State& state, const Call& call) { return state.views.best(named_trial(state.views, call)); }},
      {"/trials/{trial}/metrics", reports_of_trial},
      {"/trials/{trial}/lineage",
       [](State& state, const Call& call) { return state.views.lineage(named_trial(state.views, call)); }},
      {"/trials/{trial}/checkpoints",
       [](State& state, const Call& call) { return state.views.checkpoints(&named_trial(state.views, call)); }},
  };
  for (const auto& [path, view] : views) {
    router.add("GET", root + path,
               [&catalog, view = view](const Call& call) { return shared_answer(catalog, call, view); });
  }
}

}  // namespace trimtab::server
