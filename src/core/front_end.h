#pragma once
// Who asked for the work. A message that tells users what to change spells it as they would type it there.
#include <cstdint>
#include <string_view>

namespace trimtab {

enum class FrontEnd : std::uint8_t {
  kCommandLine,
  kOtherCommandLine,  // the command line of another tool, which trimtab stands in for
  kPython,            // trimtab.run, trimtab.load or Study
  kPythonTune,        // trimtab.tune, whose config is made from its arguments, so that users never see that text
};

// Holds for the whole process, and must be set before it has threads. The default is the command line.
void set_front_end(FrontEnd front_end);
FrontEnd front_end();
bool is_called_from_python();

// "--fresh" or "fresh=True", and so on.
std::string_view fresh_option();
std::string_view retune_option();
std::string_view accept_changes_option();
std::string_view dir_option();

// The argument of trimtab.tune that stands for this key of its config, such as "trials" for "limits.trials".
// Empty for any other key, and for any other front end.
std::string_view argument_for_key(std::string_view path);

}  // namespace trimtab
