#pragma once
#include <nanobind/nanobind.h>

namespace trimtab {

// Adds what trimtab.data needs of src/data.
void bind_data(nanobind::module_& module);

}  // namespace trimtab
