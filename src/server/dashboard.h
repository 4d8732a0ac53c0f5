#pragma once
#include "server/catalog.h"
#include "server/web_server.h"

namespace trimtab::server {

// Mounts the page, /api/v1 and /metrics, all behind the token. `catalog` must outlive the site.
void mount_dashboard(WebServer& site, Catalog& catalog);

// The page's address, with the token.
std::string dashboard_link(const WebServer& site);

}  // namespace trimtab::server
