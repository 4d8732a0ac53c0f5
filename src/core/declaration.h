#pragma once
// In a sweep without a `space`, the function asks for each value as it needs it, and the space is learnt from that.
#include <string>
#include <string_view>

#include "core/value.h"

namespace trimtab {

// A reported metric whose name begins with this is a constraint of such a sweep, and must be at most 0.
inline constexpr std::string_view kLearntConstraintPrefix = "constraints.";

// Something that the function has said of its trial. It is both an agent's record and an event, and adds to what the
// attempt has declared before. Any member may be empty.
struct Declaration {
  Value params;        // the values that the function has taken, by name
  Value ranges;        // for each of those, the range that it was asked in, as `space` writes a parameter
  Value attributes;    // what the function has noted for the user, by name
  std::string pruned;  // why the function has given the trial up, although nothing told it to stop
};

}  // namespace trimtab
