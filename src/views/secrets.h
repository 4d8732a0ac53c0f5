#pragma once
#include <set>
#include <string>

#include "core/spec.h"

namespace trimtab {

// Whether a variable is named like a token, a password or a key.
bool names_secret(const std::string& variable);

// The values of sweeps' variables that are named like secrets. Output that is passed around must not hold them.
class Secrets {
 public:
  void add_those_of(const Spec& spec);
  // Replaces the secrets in the value's prose, such as commands, logs and reasons.
  void hide(Value& value, bool is_prose = false) const;

 private:
  std::set<std::string> secrets_;
};

}  // namespace trimtab
