#include "views/secrets.h"

#include <algorithm>
#include <array>

#include "core/shell_words.h"
#include "core/text.h"

namespace trimtab {

bool names_secret(const std::string& variable) {
  constexpr std::array kWords = {"token", "secret", "password", "passwd", "credential", "key"};
  return std::ranges::any_of(split(lower_case(variable), '_'), [&kWords](const std::string& part) {
    return std::ranges::any_of(kWords, [&part](std::string_view word) { return part.ends_with(word); });
  });
}

void Secrets::add_those_of(const Spec& spec) {
  constexpr std::size_t kShortestSecret = 8;
  for (const auto& [name, text] : spec.env) {
    if (names_secret(name) && text.size() >= kShortestSecret) secrets_.insert({text, shell_quote(text)});
  }
}

void Secrets::hide(Value& value, bool is_prose) const {
  constexpr std::string_view kHidden = "[hidden]";
  constexpr std::array<std::string_view, 8> kProse = {"notes",  "command", "text",     "stderr",
                                                      "reason", "reasons", "warnings", "changes"};
  if (value.is_string() && is_prose) {
    std::string text = value.as_string();
    for (const std::string& secret : secrets_) {
      for (std::size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + kHidden.size()))
        text.replace(at, secret.size(), kHidden);
    }
    value = std::move(text);
  } else if (value.is_list()) {
    for (Value& item : value.as_list()) hide(item, is_prose);
  } else if (value.is_map()) {
    for (auto& [key, member] : value.as_map()) hide(member, std::ranges::count(kProse, key) > 0);
  }
}

}  // namespace trimtab
