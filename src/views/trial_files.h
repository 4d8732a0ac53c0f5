#pragma once
#include <cstddef>

#include "views/summary.h"

namespace trimtab {

// {dir, files, complete, released}: up to `most` of the files in a run's folder, without those that trimtab put there.
// The files nearest the top go in first, and `complete` is false if any were left out. A link is listed as one, and
// never followed.
Value files_view(const Summary& summary, const Trial& run, std::size_t most);

}  // namespace trimtab
