#pragma once
#include "config/load.h"

namespace trimtab {

// Every other tool's config format that trimtab reads, in the order in which they are tried.
config::Dialects all_dialects();

}  // namespace trimtab
