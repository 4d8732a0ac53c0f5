#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/expression.h"
#include "core/text.h"

namespace trimtab {
namespace {

bool is_decimal_digit(char character) { return character >= '0' && character <= '9'; }

// Every byte of a character outside ASCII counts as a letter.
bool continues_name(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') || character == '_' ||
         character == '.' || is_decimal_digit(character) || static_cast<unsigned char>(character) >= 0x80;
}

// What users bring from other languages, or from a word processor.
std::string hint_for_sign(std::string_view rest) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kMeant = {{{"=<", "<="},
                                                                                     {"=>", ">="},
                                                                                     {"=", "=="},
                                                                                     {"&", "and"},
                                                                                     {"|", "or"},
                                                                                     {"!", "not"},
                                                                                     {"^", "**"},
                                                                                     {"is not ", "!="},
                                                                                     {"is ", "=="},
                                                                                     {"\u2264", "<="},
                                                                                     {"\u2265", ">="},
                                                                                     {"\u00d7", "*"},
                                                                                     {"\u2212", "-"},
                                                                                     {"$", "a parameter's bare name"}}};
  for (const auto& [written, meant] : kMeant) {
    if (rest.starts_with(written)) return fmt::format("write {} instead", meant);
  }
  return "";
}

// Parses by recursive descent, with Python's precedence. Each method returns the index of the term that it read.
class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, std::span<const Parameter> parameters)
      : text_(text), parameters_(parameters), expression_{.text = std::string(text)} {}

  Expression parse() && {
    disjunction();
    if (here() < text_.size()) unexpected("an operator");
    return std::move(expression_);
  }

 private:
  using Op = Expression::Op;

  // These bound the stack and the time that an expression needs.
  static constexpr std::size_t kMostNesting = 64;
  static constexpr std::size_t kMostDepth = 1000;
  static constexpr std::size_t kMostSteps = 50'000;

  // How deep a term is, and how many terms its evaluation visits.
  struct Cost {
    std::size_t depth = 1;
    std::size_t steps = 1;
  };

  [[noreturn]] static void fail(std::size_t offset, std::string message, std::string hint = "") {
    throw ExpressionError({offset, std::move(message), std::move(hint)});
  }

  [[noreturn]] void unexpected(std::string_view expected) {
    if (here() == text_.size()) fail(at_, fmt::format("{} is missing at the end", expected));
    const std::string_view found = word().empty() ? text_.substr(at_, 1) : word();
    fail(at_, fmt::format("expected {}, but found '{}'", expected, found), hint_for_sign(text_.substr(at_)));
  }

  // Skips spaces, and returns the offset of what follows.
  std::size_t here() { return at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  std::string_view word() {
    const std::string_view rest = text_.substr(here());
    return {rest.begin(), std::ranges::find_if_not(rest, continues_name)};
  }

  bool take(std::string_view sign) {
    if (!text_.substr(here()).starts_with(sign)) return false;
    at_ += sign.size();
    return true;
  }

  bool take_word(std::string_view keyword) { return word() == keyword && take(keyword); }

  std::size_t add(Expression::Term term) {
    Cost cost;
    for (const std::size_t operand : term.operands)
      cost = {std::max(cost.depth, costs_[operand].depth + 1), cost.steps + costs_[operand].steps};
    if (cost.depth > kMostDepth || cost.steps > kMostSteps) fail(term.offset, "it is too long", "split it up");
    costs_.push_back(cost);
    expression_.terms.push_back(std::move(term));
    return expression_.terms.size() - 1;
  }

  std::size_t add(Op op, std::size_t offset, std::vector<std::size_t> operands) {
    return add({.op = op, .offset = offset, .operands = std::move(operands)});
  }

  std::size_t constant(std::size_t offset, Value value) {
    return add({.offset = offset, .constant = std::move(value)});
  }

  std::size_t connect(Op op, std::size_t offset, std::vector<std::size_t> operands) {
    return operands.size() == 1 ? operands.front() : add(op, offset, std::move(operands));
  }

  std::size_t nested(std::size_t (ExpressionParser::*read)()) {
    if (++nesting_ > kMostNesting) fail(here(), "it is nested too deeply");
    const std::size_t term = (this->*read)();
    --nesting_;
    return term;
  }

  std::size_t disjunction() {
    const std::size_t start = here();
    std::vector operands{conjunction()};
    while (take_word("or")) operands.push_back(conjunction());
    return connect(Op::kOr, start, std::move(operands));
  }

  std::size_t conjunction() {
    const std::size_t start = here();
    std::vector operands{negation()};
    while (take_word("and")) operands.push_back(negation());
    return connect(Op::kAnd, start, std::move(operands));
  }

  std::size_t negation() {
    const std::size_t start = here();
    if (known_name_length() > 3 || !take_word("not")) return comparison();
    return add(Op::kNot, start, {nested(&ExpressionParser::negation)});
  }

  std::size_t comparison() {
    const std::size_t start = here();
    std::vector<std::size_t> links;
    std::size_t left = sum();
    for (bool goes_on = true; goes_on;) {
      const std::size_t at = here();
      const auto link = [&](Op op, bool is_swapped) {
        const std::size_t before = std::exchange(left, sum());
        return add(op, at, {is_swapped ? left : before, is_swapped ? before : left});
      };
      if (take("<=") || take(">=")) {
        links.push_back(link(Op::kAtMost, text_[at] == '>'));
      } else if (take("<") || take(">")) {
        links.push_back(link(Op::kLess, text_[at] == '>'));
      } else if (take("==")) {
        links.push_back(link(Op::kEqual, false));
      } else if (take("!=")) {
        links.push_back(add(Op::kNot, at, {link(Op::kEqual, false)}));
      } else {
        goes_on = false;
        const bool is_negated = take_word("not");
        if (take_word("in")) {
          const std::size_t test = membership_of(left, at);
          links.push_back(is_negated ? add(Op::kNot, at, {test}) : test);
        } else if (is_negated) {
          unexpected("'in'");
        }
      }
    }
    return links.empty() ? left : connect(Op::kAnd, start, std::move(links));
  }

  std::size_t membership_of(std::size_t item, std::size_t at) {
    const std::size_t open = here();
    if (!take("[") && !take("(")) return add(Op::kIn, at, {item, sum()});
    std::vector<std::size_t> tests = items_after(open);
    if (tests.empty()) fail(open, "the list is empty");
    for (std::size_t& test : tests) test = add(Op::kEqual, at, {item, test});
    return connect(Op::kOr, at, std::move(tests));
  }

  // Reads the items that follow the bracket at `open`, and the closing bracket.
  std::vector<std::size_t> items_after(std::size_t open) {
    const std::string_view close = text_[open] == '[' ? "]" : ")";
    std::vector<std::size_t> items;
    while (!take(close)) {
      items.push_back(nested(&ExpressionParser::disjunction));
      if (take(",") || text_.substr(here()).starts_with(close)) continue;
      if (here() < text_.size()) unexpected(fmt::format("an operator or '{}'", close));
      fail(open, fmt::format("this '{}' is never closed", text_[open]),
           "close it; in a YAML list, an expression that holds a comma needs quotes");
    }
    return items;
  }

  std::size_t sum() {
    std::size_t left = product();
    for (std::size_t at = here(); take("+") || take("-"); at = here())
      left = add(text_[at] == '+' ? Op::kAdd : Op::kSubtract, at, {left, product()});
    return left;
  }

  std::size_t product() {
    constexpr std::array<std::pair<std::string_view, Op>, 4> kSigns = {
        {{"//", Op::kFloorDivide}, {"/", Op::kDivide}, {"*", Op::kMultiply}, {"%", Op::kModulo}}};
    std::size_t left = factor();
    while (true) {
      const std::size_t at = here();
      const auto* const sign = std::ranges::find_if(kSigns, [this](const auto& one) { return take(one.first); });
      if (sign == kSigns.end()) return left;
      left = add(sign->second, at, {left, factor()});
    }
  }

  std::size_t factor() {
    const std::size_t start = here();
    if (take("+")) return nested(&ExpressionParser::factor);
    if (take("-")) return add(Op::kNegate, start, {nested(&ExpressionParser::factor)});
    const std::size_t base = atom();
    const std::size_t at = here();
    return take("**") ? add(Op::kPower, at, {base, nested(&ExpressionParser::factor)}) : base;
  }

  std::size_t atom() {
    const std::size_t start = here();
    if (take("(") || take("[")) return bracketed(start);
    if (take("'") || take("\"")) return constant(start, quoted_after(start));
    if (take("`")) return parameter_named(quoted_after(start), start);
    const std::string_view plain = word();
    if (plain.empty()) unexpected("a value");
    if (is_decimal_digit(plain.front()) || plain.front() == '.') return number();
    const std::size_t known = known_name_length();
    const std::string_view name = known > 0 ? text_.substr(start, known) : plain;
    if (known == 0 && (name == "and" || name == "or" || name == "in" || name == "not")) unexpected("a value");
    at_ += name.size();
    if (const std::size_t open = here(); take("(")) return call(name, start, items_after(open));
    if (known == 0 && (name == "true" || name == "True")) return constant(start, true);
    if (known == 0 && (name == "false" || name == "False")) return constant(start, false);
    if (known == 0 && (name == "null" || name == "None")) return constant(start, {});
    return parameter_named(name, start);
  }

  // The length of the longest parameter's name that stands here, or 0. So batch-size is a name if the space has it.
  std::size_t known_name_length() {
    const std::string_view rest = text_.substr(here());
    std::size_t longest = 0;
    for (const Parameter& parameter : parameters_) {
      const std::size_t length = parameter.name.size();
      if (rest.starts_with(parameter.name) && (length == rest.size() || !continues_name(rest[length])))
        longest = std::max(longest, length);
    }
    return longest;
  }

  std::size_t bracketed(std::size_t open) {
    const std::vector<std::size_t> items = items_after(open);
    const bool ends_with_comma = trim(text_.substr(0, at_ - 1)).ends_with(',');
    if (text_[open] == '(' && items.size() == 1 && !ends_with_comma) return items.front();
    Value list = Value::list();
    for (const std::size_t item : items) {
      const Expression::Term& term = expression_.terms[item];
      if (term.op != Op::kConstant) fail(term.offset, "a list may hold only plain values, unless it follows 'in'");
      list.push(term.constant);
    }
    return constant(open, std::move(list));
  }

  std::string quoted_after(std::size_t open) {
    std::string content;
    for (; at_ < text_.size() && text_[at_] != text_[open]; ++at_) {
      const std::string_view next = text_.substr(at_ + 1, 1);
      if (text_[at_] == '\\' && (next == "\\" || next == "'" || next == "\"")) ++at_;
      content.push_back(text_[at_]);
    }
    if (at_++ == text_.size()) fail(open, "this quote is never closed");
    return content;
  }

  std::size_t number() {
    const std::size_t start = at_;
    std::string digits(word());
    at_ += digits.size();
    if ((digits.ends_with('e') || digits.ends_with('E')) && (take("-") || take("+"))) {
      digits += text_[at_ - 1];
      digits += word();
      at_ += word().size();
    }
    std::erase(digits, '_');
    std::uint64_t whole = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, whole);
    if (stop == end && error == std::errc()) return constant(start, Value::whole(whole));
    if (stop == end) fail(start, "this whole number has more than 64 bits", "write it as a power, or as a float");
    const auto parsed = parse_number(digits);
    if (!parsed) {
      fail(start, fmt::format("'{}' is not a number", text_.substr(start, at_ - start)),
           "write a product with *, and put a name that starts with a digit in backticks");
    }
    return constant(start, *parsed);
  }

  std::size_t call(std::string_view name, std::size_t start, const std::vector<std::size_t>& arguments) {
    if (name == "min" || name == "max") {
      if (arguments.size() < 2) fail(start, fmt::format("{}() takes two or more values", name));
      std::size_t result = arguments.front();
      for (const std::size_t next : std::span(arguments).subspan(1))
        result = add(name == "min" ? Op::kMin : Op::kMax, start, {result, next});
      return result;
    }
    if (name != "abs" && name != "log")
      fail(start, fmt::format("there is no function '{}'", name), "the functions are min, max, abs and log");
    if (name == "log" && arguments.size() == 2)
      return add(Op::kDivide, start, {add(Op::kLog, start, {arguments[0]}), add(Op::kLog, start, {arguments[1]})});
    if (arguments.size() != 1)
      fail(start, name == "abs" ? "abs() takes one value" : "log() takes a value, and perhaps a base");
    return add(name == "abs" ? Op::kAbs : Op::kLog, start, arguments);
  }

  std::size_t parameter_named(std::string_view name, std::size_t start) {
    const auto found = std::ranges::find(parameters_, name, &Parameter::name);
    if (found == parameters_.end()) refuse_name(name, start);
    const auto index = static_cast<std::size_t>(found - parameters_.begin());
    if (std::ranges::count(expression_.parameters, index) == 0) expression_.parameters.push_back(index);
    return add({.op = Op::kParameter, .offset = start, .parameter = index});
  }

  [[noreturn]] void refuse_name(std::string_view name, std::size_t start) const {
    constexpr std::size_t kMostListed = 12;
    const std::string message = fmt::format("there is no parameter '{}'", name);
    std::vector<std::string> names;
    for (const Parameter& parameter : parameters_) {
      if (parameter.share_of == name && !name.empty())
        fail(start, fmt::format("'{}' is a map of shares", name), "name one of them, as in " + parameter.name);
      if (std::ranges::count(parameter.values, Value(name)) > 0)
        fail(start, message, fmt::format("text needs quotes, as in {} == '{}'", parameter.name, name));
      if (name == "params." + parameter.name) fail(start, message, fmt::format("did you mean '{}'?", parameter.name));
      names.push_back(parameter.name);
    }
    if (const auto meant = closest_word(name, names)) fail(start, message, fmt::format("did you mean '{}'?", *meant));
    if (names.size() > kMostListed) {
      names.resize(kMostListed);
      names.emplace_back("...");
    }
    fail(start, message, fmt::format("the space has {}; a bound on a metric goes in 'constraints'", join(names, ", ")));
  }

  std::string_view text_;
  std::span<const Parameter> parameters_;
  Expression expression_;
  std::vector<Cost> costs_;  // for each term
  std::size_t at_ = 0;
  std::size_t nesting_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text, std::span<const Parameter> parameters) {
  return ExpressionParser(text, parameters).parse();
}

}  // namespace trimtab
