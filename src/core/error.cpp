#include "core/error.h"

#include <string>

namespace trimtab {

void require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(std::string("a bug in trimtab: expected that ") + invariant);
}

}  // namespace trimtab
