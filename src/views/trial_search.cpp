#include "views/trial_search.h"

#include <algorithm>

#include "core/json.h"
#include "core/text.h"

namespace trimtab {
namespace {

// Blanks part the words, except between double quotes.
std::vector<std::string> search_words(std::string_view text) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (const char letter : lower_case(text)) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (letter == ' ' || letter == '\t')) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return words;
}

// A number has many spellings, so numbers are compared by value.
bool is_spelled(const Value& value, std::string_view word) {
  if (value.is_number()) return parse_number(word) == value.as_number();
  return lower_case(to_text(value)) == word;
}

bool holds_text(std::string_view text, std::string_view word) {
  return lower_case(text).find(word) != std::string::npos;
}

bool matches_word(const Trial& trial, std::string_view reason, std::string_view word) {
  if (const auto id = word.starts_with('#') ? parse_integer(word.substr(1)) : std::nullopt) return trial.id == *id;
  const Value::Map& params = trial.params.members();
  if (const std::size_t sign = word.find('='); sign != std::string_view::npos) {
    const std::string ending = "." + std::string(word.substr(0, sign));
    const std::string_view wanted = word.substr(sign + 1);
    bool is_named = false;
    for (const auto& [name, value] : params) {
      if (!lower_case("." + name).ends_with(ending)) continue;
      if (wanted.empty() || is_spelled(value, wanted)) return true;
      is_named = true;
    }
    if (is_named) return false;
  }
  return parse_integer(word) == trial.id || holds_text(name_of(trial.state), word) || holds_text(reason, word) ||
         std::ranges::any_of(params, [word](const Member& param) {
           return holds_text(param.key, word) ||
                  (param.value.is_number() ? is_spelled(param.value, word) : holds_text(to_text(param.value), word));
         });
}

}  // namespace

std::function<bool(const Trial&)> search_test(const Summary& summary, std::string_view text) {
  return [&summary, words = search_words(text)](const Trial& trial) {
    const std::string reason = summary.reason_for(trial);
    return std::ranges::all_of(words, [&](const std::string& word) { return matches_word(trial, reason, word); });
  };
}

}  // namespace trimtab
