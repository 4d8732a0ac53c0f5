#include "server/report.h"

#include "core/error.h"
#include "core/json.h"
#include "http/message.h"
#include "server/assets.h"
#include "views/report_data.h"

namespace trimtab::server {

std::string report_page(const Catalog& catalog, const std::string& id) try {
  constexpr std::string_view kSlot = R"(<script id="recorded" type="application/json">)";
  std::string page = dashboard_page();
  if (page.empty()) throw InputError(std::string(kBuiltWithoutDashboard));

  ReportData data;
  Value report = Value::map({{"id", id}, {"pipeline", catalog.status_if_pipeline(id, std::nullopt)}});
  Value& sweeps = report.set("sweeps", Value::map());
  const auto add_sweep = [&](const std::optional<std::string>& step) {
    ExperimentViews views(catalog.sweep_dir(id, step));
    sweeps.set(step.value_or(""), data.sweep(views));
  };
  if (report["pipeline"].is_null()) add_sweep(std::nullopt);
  for (const Value& step : report["pipeline"]["steps"].items()) {
    if (step["dir"].is_string() && is_state_folder(step["dir"].as_string())) add_sweep(step["step"].as_string());
  }
  data.hide_secrets(report);
  report.set("time", in_seconds(os::now_ms()));

  // Without a "<", no name or log can end the element that holds the JSON.
  std::string json;
  for (const char letter : to_json(report)) letter == '<' ? json += "\\u003c" : json += letter;
  const std::size_t slot = page.find(kSlot);
  require(slot != std::string::npos, "the page has a place for recorded answers");
  return page.insert(slot + kSlot.size(), json);
} catch (const http::Refusal& refusal) {
  throw InputError(refusal.what());
}

}  // namespace trimtab::server
