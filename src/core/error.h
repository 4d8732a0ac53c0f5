#pragma once
#include <stdexcept>

namespace trimtab {

// Something the user gave is wrong. The message is complete and shown as it stands; the exit code is 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Data does not have the shape that its reader expects: malformed JSON, a missing key, a wrong type.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Guards our own invariants, in release builds too. Throws std::logic_error.
void require(bool holds, const char* invariant);

}  // namespace trimtab
