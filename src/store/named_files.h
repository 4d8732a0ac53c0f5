#pragma once
#include <string>
#include <vector>

#include "core/spec.h"

namespace trimtab {

// The paths that the command and `setup` may read, as far as their words tell, whether the paths exist or not. Each is
// as written, after any `cd`; `python -m a.b` gives a/b.py and the like. Left out are interpreters, programs that are
// looked up in PATH, and paths that are plainly written to: after >, tee, --output and so on.
std::vector<std::string> paths_named_by(const Spec& spec);

// Whether its name makes a file a program or a config, rather than something that a trial might produce.
bool looks_like_source(const std::string& path);

}  // namespace trimtab
