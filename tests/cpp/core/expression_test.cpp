#include "core/expression.h"

#include <gtest/gtest.h>

#include "core/json.h"
#include "core/space.h"

namespace trimtab {
namespace {

std::vector<Parameter> expression_parameters() {
  using enum Parameter::Kind;
  return {{.name = "a", .kind = kInt, .low = -9, .high = 9},
          {.name = "b", .kind = kInt, .low = -9, .high = 9},
          {.name = "x", .high = 1},
          {.name = "tenths", .high = 1, .step = 0.1},
          {.name = "batch-size", .kind = kChoice, .values = {8, 16}},
          {.name = "model.depth", .kind = kChoice, .values = {Value(), 5}},
          {.name = "two words", .kind = kChoice, .values = {true, false}},
          {.name = "optimizer", .kind = kChoice, .values = {"adam", "sgd"}}};
}

// "true", "false", "undefined" or "inactive".
std::string outcome_of(const std::string& text, const Params& params) {
  const std::vector<Parameter> parameters = expression_parameters();
  const Operand result = parse_expression(text, parameters).evaluate([&](std::size_t index) {
    const Value* value = params.find(parameters[index].name);
    return value != nullptr ? Operand::of(*value) : Operand();
  });
  if (result.kind <= Operand::Kind::kUndefined)
    return result.kind == Operand::Kind::kInactive ? "inactive" : "undefined";
  return result.is_true() ? "true" : "false";
}

TEST(Expression, OperatorsMeanWhatTheyDoInPython) {
  const Params params = parse_json(
      R"({"a": -7, "b": 2, "x": 0.5, "batch-size": 8, "model.depth": null, "two words": true, "optimizer": "sgd"})");
  for (const char* text :
       {"a / b == -3.5", "a // b == -4 and a % b == 1 and 7 % -b == -1",
        "-7.5 // b == -4 and -7.5 % b == x and 1 // 0.1 == 9", "-b ** 2 == -4 and b ** 3 ** 2 == 512 and b ** -1 == x",
        "1 + b * 3 - 4 == 3 and (1 + b) * 3 == 9 and 8 / b / b == 2", "a < 0 < x <= 0.5 != b", "not a < 0 < x > 1",
        "not a > 0 and b > 0 or a > 0", "min(a, b, x) == a and max(a, b) == abs(-2) and log(8, b) == 3 and log(1) == 0",
        "b ** 64 + 1 > b ** 64 and (b ** 100 + 1) % b == 1",
        "b ** 53 + 1 > 2.0 ** 53 and 9007199254740993 != 9007199254740992.0", "b ** 200 > 1e60 and 1_000 == 1e+3",
        "optimizer == 'sgd' != \"adam\" and optimizer > 'adam' and 'gd' in optimizer",
        "optimizer in ['adam', 'sgd',] and b not in (1, 3) and b in [a + 9]",
        "`two words` and `two words` == True == 1 and `two words` + 1 == 2", "batch-size-b == 6 and (2,) == [2] != (2)",
        "model.depth == None and (model.depth or 100) == 100 and optimizer != 3"})
    EXPECT_EQ(outcome_of(text, params), "true") << text;
}

TEST(Expression, InactiveParametersAndErrorsLeaveNoTruth) {
  const Params params = parse_json(R"({"a": 1, "b": 0, "model.depth": null})");
  const std::vector<std::pair<const char*, const char*>> cases = {{"x < 1", "inactive"},
                                                                  {"not x < 1", "inactive"},
                                                                  {"x < 1 and a == 1", "inactive"},
                                                                  {"x < 1 and a == 2", "false"},
                                                                  {"x < 1 or a == 1", "true"},
                                                                  {"x < 1 or a == 2", "inactive"},
                                                                  {"a / b < 2", "undefined"},
                                                                  {"not a % b", "undefined"},
                                                                  {"a / b < 2 or b == 0", "undefined"},
                                                                  {"b == 0 or a / b < 2", "true"},
                                                                  {"log(b) < 1", "undefined"},
                                                                  {"b ** -1 > 0", "undefined"},
                                                                  {"(-a) ** 0.5 > 0", "undefined"},
                                                                  {"model.depth < 3", "undefined"}};
  for (const auto& [text, outcome] : cases) EXPECT_EQ(outcome_of(text, params), outcome) << text;
}

TEST(Expression, MistakesAreNamedWithTheirPlace) {
  const struct {
    std::string text;
    std::size_t offset;
    const char* part;
  } cases[] = {{"a <", 3, "a value is missing"},
               {"a = 1", 2, "write == instead"},
               {"a < 1 && b < 1", 6, "write and instead"},
               {"a ^ 2 < 1", 2, "write ** instead"},
               {"max(a, b < 1", 3, "never closed"},
               {"optimizer == 'sgd", 13, "never closed"},
               {"2a < 1", 0, "'2a' is not a number"},
               {"a < optimiser", 4, "did you mean 'optimizer'?"},
               {"optimizer == sgd", 13, "text needs quotes"},
               {"sqrt(a) < 1", 0, "min, max, abs and log"},
               {"a + optimizer < 1", 4, "a number is needed"},
               {"a < 'three'", 4, "a number is needed"},
               {"a in 3", 5, "needs a list"},
               {"optimizer == 'adam' or 'sgd'", 23, "compared with nothing"},
               {"a * b", 0, "not true or false"},
               {"1 < 2", 0, "names no parameter"},
               {"x + a == 1", 6, "shares"},
               {std::string(100, '(') + "a", 65, "nested too deeply"}};
  const std::vector<Parameter> parameters = expression_parameters();
  for (const auto& [text, offset, part] : cases) {
    SCOPED_TRACE(text);
    try {
      check_expression(parse_expression(text, parameters), parameters);
      ADD_FAILURE() << "it was accepted";
    } catch (const ExpressionError& error) {
      EXPECT_EQ(error.problem.offset, offset);
      const std::string whole = error.problem.message + "; " + error.problem.hint;
      EXPECT_NE(whole.find(part), std::string::npos) << whole;
    }
  }
}

TEST(Expression, LikelyMistakesGetAWarning) {
  const std::vector<Parameter> parameters = expression_parameters();
  const auto warnings = [&](const char* text) {
    return check_expression(parse_expression(text, parameters), parameters).size();
  };
  for (const char* text : {"optimizer != 'adma'", "model.depth < 9", "tenths + 0.1 == 0.3"})
    EXPECT_EQ(warnings(text), 1) << text;
  for (const char* text : {"x != 0", "x // 0.1 == 3", "tenths == 0.3", "model.depth == null or model.depth < 9"})
    EXPECT_EQ(warnings(text), 0) << text;
}

}  // namespace
}  // namespace trimtab
