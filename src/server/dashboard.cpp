#include "server/dashboard.h"

#include <fmt/core.h>

#include "core/error.h"
#include "document/document.h"
#include "pipeline/run_record.h"
#include "server/api.h"
#include "server/assets.h"
#include "views/gauges.h"

namespace trimtab::server {
namespace {

Reply page(const Call& call) {
  const http::Request& request = call.request;
  // The page's own requests are relative to it, so its path must end in a slash.
  if (!request.path.ends_with('/')) {
    const std::string last_part = request.path.substr(request.path.rfind('/') + 1);
    return http::Response{
        .status = 308, .headers = {{"Location", "./" + last_part + "/" + request.target.substr(request.path.size())}}};
  }
  if (dashboard_page().empty()) throw http::Refusal(501, std::string(kBuiltWithoutDashboard));
  static const std::string kTag = fmt::format("\"{:x}\"", std::hash<std::string>()(dashboard_page()));
  const bool is_known = request.header("if-none-match") == kTag;
  return http::Response{.status = is_known ? 304 : 200,
                        .body = is_known ? "" : dashboard_page(),
                        .content_type = "text/html; charset=utf-8",
                        .headers = {{"ETag", kTag}, {"Cache-Control", "private, no-cache"}}};
}

Value openapi() {
  Diagnostics diagnostics;
  const auto document = read_document("openapi.yaml", openapi_yaml(), diagnostics);
  require(document.has_value(), "the OpenAPI file is YAML");
  return document->value();
}

void add_gauges(Gauges& gauges, Catalog& catalog, const Catalog::Entry& entry) {
  const std::string labels = Gauges::label("experiment", entry.id);
  if (!is_pipeline_folder(entry.state_dir))
    return gauges.add_sweep(labels, catalog.follow(entry.state_dir)->lock()->views);
  const RunRecord record = read_run_record(entry.state_dir);
  gauges.add_pipeline(labels, pipeline_status(entry.state_dir, record));
  for (const StepRecord& step : record.steps) {
    if (!step.is_sweep || !is_state_folder(step.folder)) continue;
    gauges.add_sweep(labels + "," + Gauges::label("step", step.step),
                     catalog.follow(catalog.sweep_dir(entry.id, step.step))->lock()->views);
  }
}

Reply prometheus_metrics(Catalog& catalog) {
  Gauges gauges;
  for (const Catalog::Entry& entry : catalog.entries()) {
    if (is_set_aside(entry.state_dir)) continue;
    int readable = 1;
    try {
      add_gauges(gauges, catalog, entry);
    } catch (const std::runtime_error&) {
      readable = 0;
    }
    gauges.add("readable", "1 if the experiment's state could be read.", Gauges::label("experiment", entry.id),
               readable);
  }
  return http::Response{.body = gauges.text(), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace

void mount_dashboard(WebServer& site, Catalog& catalog) {
  Router api;
  api.add("GET", "/", [&policy = site.options().access_policy](const Call& call) {
    return Value::map({{"version", TRIMTAB_VERSION}, {"read_only", policy.right_of(call.request) != Right::kSteer}});
  });
  api.add("GET", "/openapi.json", [](const Call&) { return openapi(); });
  add_reading_routes(api, catalog);
  add_steering_routes(api, catalog);
  site.mount("/api/v1", Access::kToken, std::move(api));

  Router root;
  root.add("GET", "/", page);
  root.add("GET", "/metrics", [&catalog](const Call&) { return prometheus_metrics(catalog); });
  site.mount("", Access::kToken, std::move(root));
}

std::string dashboard_link(const WebServer& site) {
  return site.base_url() + "/?token=" + http::percent_encoded(site.options().access_policy.token());
}

}  // namespace trimtab::server
