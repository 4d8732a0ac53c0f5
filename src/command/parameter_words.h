#pragma once
// How parameters are spelled on a command line.
#include <string>
#include <string_view>
#include <vector>

#include "core/spec.h"

namespace trimtab {

// The command-line words for one parameter's value.
struct Spelling {
  std::vector<std::string> words;
  std::string problem;  // why the program would not get the value from these words; empty if it would
};

// Whether the text has {value} or {python}, and so is a pattern.
bool has_value_field(std::string_view pattern);

// Spells one value for ${{ params }}. `format` is the sweep's `params_format`, and `argument` is the parameter's key of
// that name, or null.
Spelling spell_parameter(const std::string& name, const Value& value, const std::string& format, const Value& argument);

// The same for a map of shares. argparse and Hydra get each share by its dotted name, and a pattern gets the map.
Spelling spell_shares(const std::string& name, const Value& shares, const std::string& format, const Value& argument);

// The words that ${{ params }} stands for. A value with a problem, which no loaded space gives, is spelled as nearly
// as it can be. A format that the placeholder names takes the place of the sweep's.
std::vector<std::string> parameter_words(const Spec& spec, const Params& params, const std::string& own_format = "");

// A value as an argument of its own: text as it stands, a list or a map as JSON, and a number so that argparse does
// not take it for an option.
std::string argument_text(const Value& value);

}  // namespace trimtab
