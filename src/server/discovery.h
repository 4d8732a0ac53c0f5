#pragma once
// Finds the experiments that a dashboard lists besides those in .trimtab.
#include <string>
#include <vector>

#include "server/catalog.h"

namespace trimtab::server {

// The experiments with a folder of their own choice, as a Study has, up to three levels below `folder`. Each one's id
// is its path from there, with ':' for '/'. Hidden folders and links are passed over, and the work is bounded.
std::vector<Catalog::Entry> experiments_below(const std::string& folder);

// The entries, each followed by the results that it has set aside, latest first, with ids such as "NAME@earlier-2".
// An id that is taken already gets a ':' at its end.
std::vector<Catalog::Entry> with_earlier_results(const std::vector<Catalog::Entry>& entries);

}  // namespace trimtab::server
