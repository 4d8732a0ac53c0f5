#include "command/parameter_words.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "command/hydra_override.h"
#include "command/python_text.h"
#include "core/json.h"
#include "core/param_shapes.h"
#include "core/python_json.h"
#include "core/text.h"

namespace trimtab {
namespace {

constexpr std::string_view kNameField = "{name}";
constexpr std::string_view kValueField = "{value}";
constexpr std::string_view kPythonField = "{python}";

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words = split(trim(text), ' ');
  std::erase(words, "");
  return words;
}

std::string fill_word(std::string_view word, const std::string& name, const std::string& value) {
  std::string filled;
  while (!word.empty()) {
    if (word.starts_with(kNameField)) {
      filled += name;
      word.remove_prefix(kNameField.size());
    } else if (word.starts_with(kValueField)) {
      filled += value;
      word.remove_prefix(kValueField.size());
    } else if (word.starts_with(kPythonField)) {
      filled += value;
      word.remove_prefix(kPythonField.size());
    } else {
      filled.push_back(word.front());
      word.remove_prefix(1);
    }
  }
  return filled;
}

// A value that follows other text in its word, where a minus sign does no harm.
std::string text_within_word(const Value& value) {
  if (value.is_string()) return value.as_string();
  return value.is_number() ? python_number(value) : to_program_json(value);
}

// Of the words that start with a dash, argparse takes only the dash itself and the likes of -1 and -0.5 for values.
bool looks_like_option(std::string_view word) {
  if (word.size() < 2 || word.front() != '-') return false;
  return word.find_first_not_of("0123456789.", 1) != std::string_view::npos || std::ranges::count(word, '.') > 1 ||
         word.ends_with('.');
}

Spelling option_with_value(const std::string& option, const std::string& text) {
  if (!looks_like_option(text)) return {{option, text}};
  return {{option + "=" + text}, text == "--" ? "argparse drops the text --" : ""};
}

Spelling option_with_items(const std::string& option, const Value::List& items) {
  const auto is_word = [](const Value& item) { return item.is_string() || item.is_number(); };
  if (items.size() == 1 && is_word(items.front())) return option_with_value(option, argument_text(items.front()));
  Spelling spelling{{option}};
  for (const Value& item : items) {
    spelling.words.push_back(argument_text(item));
    if (!is_word(item)) {
      spelling.problem = "argparse takes only numbers and text in a list";
    } else if (looks_like_option(spelling.words.back())) {
      spelling.problem = "argparse would take the item " + to_json(item) + " for an option";
    }
  }
  return spelling;
}

// `switched_by` is the truth value for which the option is given alone.
Spelling spell_for_argparse(const std::string& option, const Value& value, bool switched_by) {
  if (value.is_null()) return {};
  if (value.is_bool()) return value.as_bool() == switched_by ? Spelling{{option}} : Spelling{};
  if (value.is_list()) return option_with_items(option, value.as_list());
  if (value.is_map()) return {{option, argument_text(value)}, "argparse has no way to take a map"};
  return option_with_value(option, argument_text(value));
}

// True for a=1 and +a=1, but not for --a=1, which is an option.
bool is_assignment(const std::string& word) { return !word.starts_with('-') && word.ends_with("={value}"); }

Spelling spell_by_pattern(std::string_view pattern, const std::string& name, const Value& value, bool for_hydra) {
  std::vector<std::string> words = words_of(pattern);
  if (pattern.find(kPythonField) != std::string_view::npos) {
    for (std::string& word : words) word = fill_word(word, name, python_text(value));
    return {std::move(words)};
  }
  if (value.is_null() && std::ranges::none_of(words, is_assignment)) return {};
  if (words.size() == 2 && words[0].starts_with("--") && words[1] == kValueField)
    return option_with_value(fill_word(words[0], name, text_within_word(value)), argument_text(value));
  Spelling spelling;
  for (const std::string& word : words) {
    std::string text = word == kValueField ? argument_text(value) : text_within_word(value);
    if (for_hydra && is_assignment(word)) text = hydra_value(value, spelling.problem);
    spelling.words.push_back(fill_word(word, name, text));
  }
  return spelling;
}

bool is_negated(std::string_view name) { return name.starts_with("no-") || name.starts_with("no_"); }

}  // namespace

bool has_value_field(std::string_view pattern) {
  return pattern.find(kValueField) != std::string_view::npos || pattern.find(kPythonField) != std::string_view::npos;
}

Spelling spell_parameter(const std::string& name, const Value& value, const std::string& format,
                         const Value& argument) {
  if (const Value* words = argument.is_map() ? argument.find(to_text(value)) : nullptr)
    return {words_of(words->as_string())};
  if (argument.is_string()) {
    const std::string& own = argument.as_string();
    if (has_value_field(own)) return spell_by_pattern(own, name, value, format == "hydra");
    const std::string option = fill_word(own, name, "");
    const bool negates = option.starts_with("--") && is_negated(option.substr(2)) && !is_negated(name);
    return spell_for_argparse(option, value, !negates);
  }
  if (format == "argparse") return spell_for_argparse("--" + name, value, true);
  if (format == "switches" && value.is_bool()) return spell_for_argparse("--" + name, value, true);
  if (format == "switches") return spell_by_pattern("--{name}={python}", name, value, false);
  if (format == "json") return {{to_python_json(value)}};
  if (format != "hydra") return spell_by_pattern(format, name, value, false);
  Spelling spelling = spell_by_pattern("{name}={value}", name, value, true);
  if (!is_hydra_key(name)) spelling.problem = "Hydra does not take the parameter's name for a key";
  return spelling;
}

Spelling spell_shares(const std::string& name, const Value& shares, const std::string& format, const Value& argument) {
  if (argument.is_string() && !has_value_field(argument.as_string()))
    return {{fill_word(argument.as_string(), name, ""), argument_text(shares)}};
  if (argument.is_string() || (format != "argparse" && format != "hydra"))
    return spell_parameter(name, shares, format, argument);
  Spelling all;
  for (const auto& [key, share] : shares.members()) {
    Spelling own = spell_parameter(std::string(name).append(".").append(key), share, format, {});
    std::ranges::move(own.words, std::back_inserter(all.words));
    if (all.problem.empty()) all.problem = std::move(own.problem);
  }
  return all;
}

std::vector<std::string> parameter_words(const Spec& spec, const Params& params, const std::string& own_format) {
  const std::string& format = own_format.empty() ? spec.params_format : own_format;
  if (format == "json") return {to_python_json(params_for_trial(spec.space, params))};
  std::vector<std::string> words;
  Params gathered = with_shares_gathered(spec.space, params);
  if (format != "argparse" && format != "hydra") gathered = with_groups_gathered(spec.space, gathered);
  for (const auto& [name, value] : gathered.members()) {
    const Space::Shares* shares = value.is_map() ? spec.space.shares_named(name) : nullptr;
    const auto index = shares != nullptr ? shares->first : spec.space.index_of(name);
    const auto spell = shares != nullptr ? spell_shares : spell_parameter;
    Spelling spelling = spell(name, value, format, index ? spec.space[*index].argument : Value());
    std::ranges::move(spelling.words, std::back_inserter(words));
  }
  return words;
}

std::string argument_text(const Value& value) {
  std::string text = text_within_word(value);
  if (!value.is_number() || !looks_like_option(text)) return text;
  // No digits spell this number. Readers of numbers skip the space, and argparse no longer sees a dash first.
  if (std::isinf(value.as_number())) return " " + text;
  std::array<char, 400> digits{};
  text.assign(digits.begin(),
              std::to_chars(digits.begin(), digits.end(), value.as_number(), std::chars_format::fixed).ptr);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

}  // namespace trimtab
