#pragma once
// NNI's REST API. Its client sends no token, so this answers every user of this machine, and nobody else.
#include <functional>
#include <string>

#include "server/catalog.h"
#include "server/site.h"

namespace trimtab::server::nni {

struct Served {
  std::string state_dir;
  bool outlasts_run = false;  // the process stays, and takes the sweep up again when a limit is raised
};

// Under /api/v1/nni. `catalog` must outlive the site. A request to end the experiment sends this process SIGTERM.
void mount(Site& site, Catalog& catalog, const Served& served);

}  // namespace trimtab::server::nni
