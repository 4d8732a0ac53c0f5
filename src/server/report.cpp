#include "server/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/error.h"
#include "core/json.h"
#include "core/shell_words.h"
#include "server/api.h"
#include "server/assets.h"

namespace trimtab::server {
namespace {

constexpr std::size_t kReportedTrials = 3000;
constexpr std::size_t kReportedCurves = 400;  // trials, with up to this many metrics each:
constexpr std::size_t kReportedMetrics = 12;
constexpr std::size_t kReportedLogs = 200;
constexpr std::string_view kLogBytes = "4096";

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + replacement.size())) {
    text.replace(at, old.size(), replacement);
  }
}

bool names_secret(const std::string& variable) {
  constexpr std::array kWords = {"token", "secret", "password", "passwd", "credential", "key"};
  return std::ranges::any_of(split(http::lower_case(variable), '_'), [&kWords](const std::string& part) {
    return std::ranges::any_of(kWords, [&part](std::string_view word) { return part.ends_with(word); });
  });
}

// Asks the API what the page would.
class ReportRecorder {
 public:
  ReportRecorder(Catalog& catalog, const std::string& id) : root_("/experiments/" + http::percent_encoded(id)) {
    add_reading_routes(router_, catalog);
  }

  Value experiment() {
    const Value status = ask("");
    if (status["steps"].is_null()) return Value::map({{"sweeps", Value::map({{"", sweep()}})}});
    Value sweeps = Value::map();
    for (const Value& step : status["steps"].items()) {
      step_ = step["step"].as_string();
      if (step["dir"].is_string() && is_state_folder(step["dir"].as_string())) sweeps.set(*step_, sweep());
    }
    return Value::map({{"pipeline", status}, {"sweeps", std::move(sweeps)}});
  }

  // A report is passed around, so the values of variables that are named like secrets stay out of its prose.
  void hide_secrets(Value& value, bool is_prose = false) const {
    constexpr std::array<std::string_view, 8> kProse = {"notes",  "command", "text",     "stderr",
                                                        "reason", "reasons", "warnings", "changes"};
    if (value.is_string() && is_prose) {
      std::string text = value.as_string();
      for (const std::string& secret : secrets_) replace_all(text, secret, "[hidden]");
      value = std::move(text);
    } else if (value.is_list()) {
      for (Value& item : value.as_list()) hide_secrets(item, is_prose);
    } else if (value.is_map()) {
      for (auto& [key, member] : value.as_map()) hide_secrets(member, std::ranges::count(kProse, key) > 0);
    }
  }

 private:
  Value ask(const std::string& path, std::vector<http::Field> query = {}) const {
    if (step_) query.push_back({"step", *step_});
    query.push_back({"revision", "0"});  // so that all answers are of one moment
    const http::Request request{.method = "GET", .path = root_ + path, .query = std::move(query)};
    const http::Response response = router_.route(request, request.path).response;
    Value answer = parse_json(response.body);
    // A refused log, or a command that its parameters no longer fit, costs only itself.
    if (response.status == 200 || path.starts_with("/trials/")) return response.status == 200 ? answer : Value();
    if (response.status < 500) throw InputError(answer["error"].as_string());
    throw std::runtime_error(answer["error"].as_string());
  }

  [[nodiscard]] std::vector<std::string> sample_ids(std::size_t size, const std::string& order = "id") const {
    const Value page = ask("/trials", {{"sample", std::to_string(size)}, {"fields", "id"}, {"sort", order}});
    std::vector<std::string> ids;
    for (const Value& trial : page["trials"].items()) ids.push_back(to_text(trial["id"]));
    return ids;
  }

  Value sweep() {
    constexpr std::size_t kShortestSecret = 8;
    Value answers = Value::map({{"", ask("")}});
    for (const char* path : {"/overview", "/history", "/timeline", "/population"}) answers.set(path, ask(path));
    answers.set("/pareto", ask("/pareto", {{"limit", "500"}}));
    const Value config = ask("/config");
    Value& shown = answers.set("/config", Value::map());
    for (const char* key : {"command", "space", "objective", "constraints", "search", "scheduler", "resources"})
      shown.set(key, config[key]);
    // An executor's options, such as a pod's template, may hold credentials.
    Value& executors = shown.set("executor", Value::list());
    for (const Value& executor : config["executor"].items()) executors.push(Value::map({{"name", executor["name"]}}));
    for (const auto& [name, text] : config["env"].members()) {
      if (!names_secret(name) || text.as_string().size() < kShortestSecret) continue;
      secrets_.insert({text.as_string(), shell_quote(text.as_string())});
    }
    Value importance = Value::map();
    for (const Value& objective : config["objective"].items()) {
      const std::string& metric = objective["metric"].as_string();
      if (!metric.empty()) importance.set(metric, ask("/importance", {{"metric", metric}}));
    }
    Value recorded =
        Value::map({{"importance", importance}, {"curves", curves(answers["/overview"]["metrics"].strings())}});
    recorded.set("answers", std::move(answers));
    recorded.set("checkpoints", ask("/checkpoints", {{"limit", std::to_string(kReportedTrials)}}));
    Value& trials = recorded.set("trials", Value::list());
    for (std::int64_t rank = 0; const std::string& id : sample_ids(kReportedTrials, "rank")) {
      Value trial = ask("/trials", {{"ids", id}})["trials"].items().front();
      trial.set("rank", rank++);
      trial.set("command", ask("/trials/" + id)["command"]);
      trials.push(std::move(trial));
    }
    Value& logs = recorded.set("logs", Value::map());
    for (const std::string& id : sample_ids(kReportedLogs)) {
      logs.set(id, ask("/trials/" + id + "/log", {{"limit", std::string(kLogBytes)}}));
    }
    return recorded;
  }

  [[nodiscard]] Value curves(std::vector<std::string> metrics) const {
    metrics.resize(std::min(metrics.size(), kReportedMetrics));
    Value all = Value::map();
    for (const std::string& metric : metrics) all.set(metric, Value::list());
    for (const std::string& id : sample_ids(kReportedCurves)) {
      for (auto& [metric, list] : all.as_map()) {
        list.push(ask("/curves", {{"ids", id}, {"metric", metric}, {"points", "100"}}).items().front());
      }
    }
    return all;
  }

  Router router_;
  std::string root_;
  std::optional<std::string> step_;
  std::set<std::string> secrets_;
};

}  // namespace

std::string report_page(Catalog& catalog, const std::string& id) {
  constexpr std::string_view kSlot = R"(<script id="recorded" type="application/json">)";
  std::string page = dashboard_page();
  if (page.empty()) throw InputError(std::string(kBuiltWithoutDashboard));
  ReportRecorder recorder(catalog, id);
  Value recorded = recorder.experiment();
  recorder.hide_secrets(recorded);
  recorded.set("id", id);
  recorded.set("time", in_seconds(os::now_ms()));
  // Without a "<", no name or log can end the element that holds it.
  std::string json;
  for (const char letter : to_json(recorded)) letter == '<' ? json += "\\u003c" : json += letter;
  const std::size_t slot = page.find(kSlot);
  require(slot != std::string::npos, "the page has a place for recorded answers");
  return page.insert(slot + kSlot.size(), json);
}

}  // namespace trimtab::server
