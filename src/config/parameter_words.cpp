#include "config/parameter_words.h"

#include "core/json.h"
#include "core/text.h"

namespace trimtab::config {
namespace {

std::string fill_word(std::string_view word, const Member& parameter) {
  constexpr std::string_view kName = "{name}";
  constexpr std::string_view kValue = "{value}";
  std::string filled;
  while (!word.empty()) {
    if (word.starts_with(kName)) {
      filled += parameter.key;
      word.remove_prefix(kName.size());
    } else if (word.starts_with(kValue)) {
      filled += to_text(parameter.value);
      word.remove_prefix(kValue.size());
    } else {
      filled.push_back(word.front());
      word.remove_prefix(1);
    }
  }
  return filled;
}

}  // namespace

std::vector<std::string> parameter_words(const Spec& spec, const Params& params) {
  const std::vector<std::string> patterns = split(trim(spec.params_format), ' ');
  std::vector<std::string> words;
  for (const Member& parameter : params.members()) {
    for (const std::string& pattern : patterns) {
      if (!pattern.empty()) words.push_back(fill_word(pattern, parameter));
    }
  }
  return words;
}

std::string parameter_text(const Spec& /*spec*/, const Params& params, const std::string& name) {
  const Value* value = params.find(name);
  return value != nullptr ? to_text(*value) : "";
}

}  // namespace trimtab::config
