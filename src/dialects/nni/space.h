#pragma once
// Search spaces in NNI's form: {"lr": {"_type": "loguniform", "_value": [1e-5, 0.1]}}.
#include "core/space.h"
#include "document/node.h"

namespace trimtab::dialects::nni {

// Whether any parameter has a `_type`.
bool is_space(const Node& space);

// The native space. A nested choice keeps its shape by `nest`: see core/param_shapes.h.
Node translate_space(const Node& space, Diagnostics& diagnostics);

}  // namespace trimtab::dialects::nni

namespace trimtab {

// The space in NNI's form. NNI has no conditions but those of nested choices, so other conditions are dropped.
Value space_in_nni_form(const Space& space);

}  // namespace trimtab
