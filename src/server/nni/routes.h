#pragma once
// NNI's REST API. Its client sends no token, so it answers only this user's programs on this machine.
#include <string>

#include "server/catalog.h"
#include "server/web_server.h"

namespace trimtab::server::nni {

// The one experiment that NNI's API is about.
struct ServedExperiment {
  std::string state_dir;
  bool outlasts_run = false;  // the process stays, and takes the sweep up again when a limit is raised
};

// Mounts the routes under /api/v1/nni. `catalog` must outlive the site. A request to end the experiment sends
// this process SIGTERM.
void mount(WebServer& site, Catalog& catalog, const ServedExperiment& served);

}  // namespace trimtab::server::nni
