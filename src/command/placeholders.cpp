#include "command/placeholders.h"

#include <array>
#include <utility>

#include "core/text.h"

namespace trimtab {
namespace {

using Kind = Placeholder::Kind;

// A name that ends in a dot is followed by one of the user's.
constexpr std::array<std::pair<std::string_view, Kind>, 8> kNames = {{{"params.", Kind::kParam},
                                                                      {"params", Kind::kAllParams},
                                                                      {"inputs.", Kind::kInput},
                                                                      {"outputs.", Kind::kOutput},
                                                                      {"trial.id", Kind::kTrialId},
                                                                      {"trial.attempt", Kind::kAttempt},
                                                                      {"trial.dir", Kind::kTrialDir},
                                                                      {"trial.config", Kind::kConfig}}};

Placeholder classify(std::string_view spelling) {
  const std::string_view inner = trim(spelling.substr(3, spelling.size() - 5));
  if (const std::size_t bar = inner.find('|'); bar != std::string_view::npos && trim(inner.substr(0, bar)) == "params")
    return {Kind::kAllParams, std::string(trim(inner.substr(bar + 1))), std::string(spelling)};
  for (const auto& [name, kind] : kNames) {
    if (name.ends_with('.') ? inner.starts_with(name) : inner == name) {
      return {kind, std::string(inner.substr(name.size())), std::string(spelling)};
    }
  }
  return {inner.starts_with("steps.") ? Kind::kInput : Kind::kUnknown, std::string(inner), std::string(spelling)};
}

}  // namespace

MarkedText mark_placeholders(std::string_view text) {
  MarkedText marked;
  for (std::size_t open = text.find("${{"); open != std::string_view::npos; open = text.find("${{")) {
    marked.text += text.substr(0, open);
    const bool literal = open > 0 && text[open - 1] == '$';
    text.remove_prefix(open);
    const std::size_t close = text.substr(0, text.find("${{", 3)).find("}}");
    std::size_t length = 3;
    if (literal) {
      marked.text += "{{";
    } else if (close == std::string_view::npos) {
      marked.text.push_back(kMark);
      marked.placeholders.push_back({Kind::kUnclosed, "", std::string(text.substr(0, text.find_first_of("\n$", 3)))});
    } else {
      length = close + 2;
      marked.text.push_back(kMark);
      marked.placeholders.push_back(classify(text.substr(0, length)));
    }
    text.remove_prefix(length);
  }
  marked.text += text;
  return marked;
}

}  // namespace trimtab
