// nni.sqlite: three tables that are only appended to, so a trial is rebuilt by replaying its events.
#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/error.h"
#include "core/json.h"
#include "exchange/foreign_database.h"
#include "exchange/nni_results.h"

namespace trimtab::exchange::nni_database {
namespace {

struct Job {
  std::string id;
  std::int64_t sequence = INT64_MAX;
  Value parameters;
  std::string state = "canceled";  // which is also what becomes of one that was left running
  Millis waiting = 0;
  Millis started = 0;
  Millis ended = 0;
  Value result;
  std::map<std::int64_t, nni::TimedValue> intermediates;  // by sequence: NNI stores them in any order
  std::set<std::int64_t> sequences_of_this_run;

  // A sequence that comes again begins a rerun, which replaces the curve from there on.
  void add_intermediate(std::int64_t place, nni::TimedValue value) {
    if (!sequences_of_this_run.insert(place).second) {
      sequences_of_this_run = {place};
      intermediates.erase(intermediates.lower_bound(place), intermediates.end());
    }
    intermediates.insert_or_assign(place, std::move(value));
  }

  [[nodiscard]] std::vector<nni::TimedValue> curve() const {
    const auto values = std::views::values(intermediates);
    return {values.begin(), values.end()};
  }

  void note(std::string_view event, Millis time) {
    static const std::map<std::string_view, std::string_view> kEnds = {
        {"SUCCEEDED", "succeeded"},    {"FAILED", "failed"},         {"EARLY_STOPPED", "stopped"},
        {"USER_CANCELED", "canceled"}, {"SYS_CANCELED", "canceled"}, {"USER_TO_CANCEL", "canceled"}};
    if (event == "WAITING" && waiting == 0) waiting = time;
    if (event == "RUNNING" && started == 0) started = time;
    if (event == "ADD_RESUMED") state = "canceled";
    if (const auto end = kEnds.find(event); end != kEnds.end()) state = end->second;
    ended = std::max(ended, time);
  }
};

// Old releases stored the parameters as text within the text.
Value parameters_in(std::string_view data) try {
  const Value parameters = parse_json(data)["parameters"];
  return parameters.is_string() ? parse_json(parameters.as_string()) : parameters;
} catch (const FormatError&) {
  return {};
}

void read_metrics(Database& database, std::map<std::string, Job, std::less<>>& jobs) {
  Query rows = database.query("SELECT timestamp, trialJobId, type, sequence, data FROM MetricData ORDER BY rowid");
  while (rows.step()) {
    const auto found = jobs.find(rows.text(1));
    if (found == jobs.end()) continue;
    Job& job = found->second;
    job.ended = std::max(job.ended, rows.integer(0));
    if (rows.text(2) == "FINAL" && job.result.is_null()) job.result = valid_utf8(rows.text(4));
    if (rows.text(2) == "PERIODICAL")
      job.add_intermediate(rows.integer(3), {valid_utf8(rows.text(4)), rows.integer(0)});
  }
}

}  // namespace

Value profile(Database& database) {
  Query row = database.query(
      "SELECT params, id, execDuration FROM ExperimentProfile ORDER BY revision DESC, rowid DESC LIMIT 1");
  if (!row.step()) return Value::map({{"id", "nni"}});
  return Value::map(
      {{"params", parse_json(row.text(0))}, {"id", valid_utf8(row.text(1))}, {"execDuration", row.integer(2)}});
}

std::vector<TrialRow> rows(Database& database, const Spec& spec) {
  std::map<std::string, Job, std::less<>> jobs;
  Value::List imported;
  for (Query events =
           database.query("SELECT timestamp, trialJobId, event, data, sequenceId FROM TrialJobEvent ORDER BY rowid");
       events.step();) {
    if (events.text(2) == "IMPORT_DATA") {
      const Value entries = parse_json(events.text(3));
      if (entries.is_list()) std::ranges::copy(entries.as_list(), std::back_inserter(imported));
    }
    if (events.text(1).empty()) continue;
    Job& job = jobs[std::string(events.text(1))];
    job.id = valid_utf8(events.text(1));
    job.note(events.text(2), events.integer(0));
    if (job.parameters.is_null() && !events.text(3).empty()) job.parameters = parameters_in(events.text(3));
    if (!events.is_null(4)) job.sequence = std::min(job.sequence, events.integer(4));
  }
  read_metrics(database, jobs);

  std::vector<const Job*> order;
  order.reserve(jobs.size());
  for (const auto& [id, job] : jobs) order.push_back(&job);
  std::ranges::sort(order, {}, [](const Job* job) { return std::pair(job->sequence, job->waiting); });
  std::vector<TrialRow> rows;
  for (const Job* job : order) {
    TrialRow& row = rows.emplace_back(nni::row_of(job->parameters, job->result, job->curve(), spec));
    row.state = job->state;
    row.history.set("label", job->id);
    row.history.set("started", job->started != 0 ? job->started : job->waiting);
    row.history.set("ended", job->ended);
  }
  // What NNI was given by `experiment import` comes last, and has no label.
  for (const Value& entry : imported) rows.push_back(nni::row_of(entry["parameter"], entry["value"], {}, spec));
  return rows;
}

}  // namespace trimtab::exchange::nni_database
