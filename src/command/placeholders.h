#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/space.h"

namespace trimtab {

// One ${{ ... }} in a command, a line of `setup` or a variable.
struct Placeholder {
  enum class Kind : std::uint8_t {
    kParam,
    kAllParams,  // its name is the format that follows a bar, if any
    kInput,      // also steps.*, for which a pipeline declares an input of that whole name
    kOutput,
    kTrialId,
    kAttempt,
    kTrialDir,
    kConfig,
    kUnknown,
    kUnclosed,
  };

  Kind kind = Kind::kUnknown;
  std::string name;      // of the parameter, input or output; for an unknown one, all between the braces
  std::string spelling;  // with the braces
};

// Stands where a placeholder was. No document can hold this character.
constexpr char kMark = '\0';

// A text whose placeholders are taken out, so that it can be scanned as a script without knowing their values.
struct MarkedText {
  std::string text;  // with one kMark for each placeholder, and $${{ turned into ${{
  std::vector<Placeholder> placeholders;
};

MarkedText mark_placeholders(std::string_view text);

}  // namespace trimtab
