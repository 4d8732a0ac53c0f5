#pragma once
// Search spaces in NNI's form: {"lr": {"_type": "loguniform", "_value": [1e-5, 0.1]}}.
#include "core/space.h"
#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config::nni {

// Whether any parameter has a `_type`.
bool is_space(const Node& space);

// The native space. A nested choice keeps its shape by `nest`: see core/delivery.h.
Node translate_space(const Node& space, Diagnostics& diagnostics);

}  // namespace trimtab::config::nni

namespace trimtab {

// A space in either form, as the native one. Throws InputError with all that is malformed.
Value native_space(const Value& space);

// The other way. NNI has no conditions but those of nested choices, so other parameters are always there.
Value space_in_nni_form(const Space& space);

}  // namespace trimtab
