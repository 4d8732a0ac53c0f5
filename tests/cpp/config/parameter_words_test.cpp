#include "command/parameter_words.h"

#include "config/sweeps.h"
#include "core/text.h"

namespace trimtab {
namespace {

std::string sweep_with(const std::string& format, const std::string& parameter) {
  return "command: t ${{ params }}\nparams_format: " + to_json(format) + "\nspace:\n  x: " + parameter;
}

// The words for each value of x, with | between words and ; between values.
std::string spellings(const std::string& format, const std::string& parameter) {
  const Spec spec = spec_from_value(to_value(Sweeps().load(sweep_with(format, parameter)).spec));
  std::vector<std::string> all;
  for (const Value& value : spec.space[0].values)
    all.push_back(join(parameter_words(spec, Value::map({{"x", value}})), "|"));
  return join(all, "; ");
}

std::string with_argument(const std::string& values, const std::string& argument) {
  return "{type: choice, values: " + values + ", argument: " + argument + "}";
}

TEST(ParameterWords, NullIsOnlyEverAssigned) {
  EXPECT_EQ(spellings("--{name} {value}", "[null, a]"), "; --x|a");
  EXPECT_EQ(spellings("--{name}={value}", "[null, a]"), "; --x=a");
  EXPECT_EQ(spellings("argparse", "[null, a]"), "; --x|a");
  EXPECT_EQ(spellings("{name}={value}", "[null, a]"), "x=null; x=a");
  EXPECT_EQ(spellings("--set +{name}={value}", "[null]"), "--set|+x=null");
  EXPECT_EQ(spellings("hydra", "[null, 'null']"), "x=null; x='null'");
}

TEST(ParameterWords, NoValueLooksLikeAnOption) {
  EXPECT_EQ(spellings("--{name} {value}", "[-1e-5, -1e16, -.inf, 1e-5, .inf, -3, -O2]"),
            "--x|-0.00001; --x|-10000000000000000.0; --x| -inf; --x|1e-05; --x|inf; --x|-3; --x=-O2");
  EXPECT_EQ(spellings("{name}={value}", "[-1e-5, -.inf, [.inf]]"), "x=-1e-05; x=-inf; x=[1e999]");
  EXPECT_EQ(argument_text(-2.5e-7), "-0.00000025");
}

TEST(ParameterWords, AParameterMayHaveItsOwnSpelling) {
  EXPECT_EQ(spellings("argparse", with_argument("[true, false]", "--no-x")), "; --no-x");
  EXPECT_EQ(spellings("argparse", with_argument("[true, false, null]", "{false: --no-x}")), "--x; --no-x; ");
  EXPECT_EQ(spellings("argparse", with_argument("[1, 1.0]", "{1: '', 1.0: --all -v}")), "; --all|-v");
  EXPECT_EQ(spellings("argparse", with_argument("[{a: 1}, true]", "'--{name} {value}'")), R"(--x|{"a":1}; --x|true)");
  EXPECT_EQ(spellings("--{name} {value}", with_argument("[[1, 2], true]", "--the-x")), "--the-x|1|2; --the-x");
  EXPECT_EQ(spellings("hydra", with_argument("['a,b', null]", "'+model.x={value}'")), "+model.x='a,b'; +model.x=null");
}

TEST(ParameterWords, WhatCannotArriveIsRefusedWithTheCause) {
  const struct {
    std::string format, parameter, cause;
  } cases[] = {{"argparse", "[{a: 1}]", "no way to take a map"},
               {"argparse", "[[[1], [2]]]", "only numbers and text in a list"},
               {"argparse", "[[a, -b]]", R"(would take the item "-b" for an option)"},
               {"argparse", "[true, false, null]", "false and null cannot be told apart: both give no argument"},
               {"--{name} {value}", "[1, '1']", R"(1 and "1" cannot be told apart)"},
               {"hydra", "['${a}']", "interpolation"},
               {"hydra", "[{'1': a}]", R"(the key "1" needs quotes)"},
               {"hydra", "1\n  a b: 2", "does not take the parameter's name"},
               {"hydra", "[18446744073709551616]", "from -2^63 to 2^64 - 1"},
               {"hydra", "{type: int, low: -9223372036854775809, high: 0}", "from -2^63 to 2^64 - 1"},
               {"hydra", "{type: int, low: 9223372036854775807, high: 9223372036854775806}", "at least 'low'"},
               {"argprase", "1", "must be argparse, hydra, or"},
               {"argparse", with_argument("[a]", "no-x"), "an option's name"},
               {"argparse", with_argument("[a]", "{b: --b}"), "names b, but parameter 'x' is one of a"}};
  for (const auto& one : cases)
    EXPECT_TRUE(contains(Sweeps().errors(sweep_with(one.format, one.parameter)), one.cause)) << one.parameter;
  EXPECT_EQ(Sweeps().errors("space: {x: [1, '1', {a: 1}]}"), "");
}

}  // namespace
}  // namespace trimtab
