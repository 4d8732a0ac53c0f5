#pragma once
#include <string>

#include "server/catalog.h"

namespace trimtab::server {

// The dashboard's page with the API's answers about one experiment inside it. Of a large experiment it holds a sample
// with the best trials, and says so. Throws InputError in a build without the dashboard.
std::string report_page(const Catalog& catalog, const std::string& id);

}  // namespace trimtab::server
