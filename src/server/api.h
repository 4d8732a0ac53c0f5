#pragma once
// The routes under /api/v1, which docs/openapi.yaml describes. Each `catalog` must outlive its router.
#include <string>

#include "server/catalog.h"
#include "server/router.h"

namespace trimtab::server {

void add_reading_routes(Router& router, Catalog& catalog);
void add_steering_routes(Router& router, Catalog& catalog);

// The server-sent events of a sweep, a pipeline's step, or a pipeline as a whole. An event's id is a place in the
// journal, so a client goes on where it left off, even with another server.
Reply event_stream(Catalog& catalog, const Call& call);

// What `trimtab compare --json` prints of the sweeps that the query's `experiment` and `step` name.
Reply compare_sweeps(Catalog& catalog, const Call& call);

// The state folder of the sweep that a route's {experiment} and the query's `step` name.
std::string sweep_dir_of(const Catalog& catalog, const Call& call);
// The trial that a route's {trial} names. Throws http::Refusal.
const Trial& named_trial(const ExperimentViews& views, const Call& call);

}  // namespace trimtab::server
