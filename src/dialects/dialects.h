#pragma once
#include "config/load.h"

namespace trimtab {

// Every other tool's config format that trimtab reads, in the order in which they are tried.
config::Dialects all_dialects();

// Converts a space in trimtab's form or in NNI's to trimtab's. Throws InputError with all that is malformed.
Value native_space(const Value& space);

}  // namespace trimtab
