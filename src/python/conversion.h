#pragma once
#include <nanobind/nanobind.h>

#include "core/value.h"

// Both need the GIL.
namespace trimtab {

// Takes None, numbers, text, and sequences and mappings of those, also from numpy and torch. Throws InputError for
// anything else.
Value from_python(nanobind::handle object);
nanobind::object to_python(const Value& value);

}  // namespace trimtab
