#pragma once
// The routes under /api/v1, which docs/openapi.yaml describes. Each `catalog` must outlive its router.
#include <string>

#include "server/catalog.h"
#include "server/router.h"

namespace trimtab::server {

void add_reading_routes(Router& router, Catalog& catalog);
void add_steering_routes(Router& router, Catalog& catalog);

// The state folder of the sweep that a route's {experiment} and the query's `step` name.
std::string sweep_dir_of(const Catalog& catalog, const Call& call);
// The trial that a route's {trial} names. Throws http::Refusal.
const Trial& trial_of(const Views& views, const Call& call);

// What `trimtab list --json` prints, each with its `id`.
Value list_experiments(const Catalog& catalog);

// Every experiment, in Prometheus's text format.
std::string prometheus_metrics(Catalog& catalog);

}  // namespace trimtab::server
